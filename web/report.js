// Adds the charts to the HTML report, which reads well enough without them.

import { drawMetric } from "./charts.js";

/** @import {Variant} from "./charts.js" */
/** @type {{keys: string[], variants: (Variant & {method?: string, problem?: string})[], undrawn_problems: number}} */
const report = JSON.parse(document.getElementById("data")?.textContent ?? "");
const methods = [...new Set(report.variants.map(({ method }) => method ?? ""))];
const problems = [...new Set(report.variants.map(({ problem }) => problem))];

/**
 * Every method is listed for every problem, so that it keeps its colour.
 * @param {string | undefined} problem
 * @returns {Variant[]}
 */
function variantsOn(problem) {
  if (problem === undefined) return report.variants;
  const own = report.variants.filter((variant) => variant.problem === problem);
  return methods.map((name) => ({
    name,
    metrics: own.find(({ method }) => method === name)?.metrics ?? {},
  }));
}

/** @param {string} key @param {string | undefined} problem @returns {(() => void)[]} What draws it, if anything. */
function addFigure(key, problem) {
  const variants = variantsOn(problem);
  if (!variants.some(({ metrics }) => Object.hasOwn(metrics, key))) return [];
  const title = problem === undefined ? key : `${key} on ${problem}`;
  const caption = document.createElement("figcaption");
  caption.textContent = title;
  const canvas = document.createElement("canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", `${title}: each seed, and the mean with its 95% interval`);
  const frame = document.createElement("div");
  frame.append(canvas);
  const figure = document.createElement("figure");
  figure.append(caption, frame);
  document.getElementById("charts")?.append(figure);
  return [() => drawMetric(canvas, key, variants)];
}

const drawings = report.keys.flatMap((key) =>
  problems.flatMap((problem) => addFigure(key, problem)),
);
const drawAll = () => drawings.forEach((draw) => draw());
drawAll();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);

const legend = document.createElement("p");
legend.className = "note";
legend.textContent =
  "Faint: each seed. Bold: the mean of those that count, with its 95% interval, as far as all of them go.";
if (report.undrawn_problems > 0)
  legend.append(` seedbed plot draws the other ${report.undrawn_problems} problems too.`);
document.getElementById("charts")?.after(legend);
