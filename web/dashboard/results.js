// A run's results and curves, kept up to date.

import { chosen, onChoice } from "../address.js";
import { menu } from "../controls.js";
import { h, patch } from "../dom.js";
import { count } from "../numbers.js";
import { SweepView } from "../sweep.js";
import { rowsOf } from "../variants.js";
import { Unreachable, get, poll } from "./api.js";
import { bar, empty, loading, problemLine, sentences } from "./parts.js";
import { isLive } from "./words.js";

/** @import {Report, Variant} from "../types.js" */
/** @import {Tab} from "./run.js" */
/** @import {Reading, Results, Run, Series} from "./types.js" */

// The server has these at hand. The address may name any other that --reduce takes.
const REDUCTIONS = ["last", "mean-last:5", "mean-last:10", "mean-last:100", "auc", "max", "min"];
const MOST_SEEDS_DRAWN = 1000;

/** @param {Reading} reading */
function readingProgress({ seeds_read, seeds_to_read }) {
  const words = `Reading metrics: ${seeds_read} of ${count(seeds_to_read, "seed")}`;
  const share = seeds_read / seeds_to_read;
  return h(
    "p",
    { class: "progress", role: "status" },
    bar(words, [{ kind: "running", share }]),
    words,
  );
}

/** @param {Run} run */
function noMetrics(run) {
  const hint = "Seeds' JSON lines, CSV and TensorBoard files, and printed values, are drawn here.";
  return empty(isLive(run) ? "No metrics yet" : "No metrics", hint);
}

/** @param {Run} run @param {Variant[]} variants @param {Report | undefined} report */
function scoreMenus(run, variants, report) {
  const rows = rowsOf(variants);
  const against = report?.comparisons[0]?.baseline;
  const usual = rows.find((row) => row.variants.some(({ name }) => name === against)) ?? rows[0];
  const reduce = chosen().get("reduce") ?? (run.stopping_rule?.reduce || "last");
  const names = rows.map(({ name }) => name);
  return [
    menu("Each seed's", "reduce", REDUCTIONS, reduce),
    rows.length > 1 && menu("Baseline", "baseline", names, chosen().get("baseline") ?? usual.name),
  ];
}

/** Findings come first. A stopping rule's stand in the heading. @param {Report} report @param {string} key */
function verdictsOn({ comparisons, suite }, key) {
  const own = comparisons
    .filter((it) => it.key === key && (it.sequential_result ?? "untested") === "untested")
    .sort((a, b) => Number(b.significant) - Number(a.significant));
  return [...(suite?.comparisons ?? []), ...own].map(({ verdict }) => verdict);
}

/** Seeds that still run are not compared. @param {Run} run @param {Report} report @returns {Report} */
const withoutEarlyVerdicts = (run, report) =>
  run.counts.succeeded > 0 ? report : { ...report, comparisons: [], suite: undefined };

/** @param {Tab} tab @param {(series: Series) => void} onSeries */
export function showResults({ route, run, signal }, onSeries) {
  /** @type {Series | undefined} The last that was complete. */
  let series;
  /** @type {Results | undefined} Only ever for what the address now asks. */
  let results;
  /** @type {Variant[] | undefined} With their methods and problems, once those are known. */
  let variants;
  /** @type {Reading | undefined} */
  let curveReading;
  let resultsFailed = false;
  const view = new SweepView(signal);
  const problems = [problemLine(), problemLine()];
  const [above, below] = [h("div"), h("div")];

  function draw() {
    const reading = [results, curveReading].find((it) => it && !it.complete);
    const places = variants ?? (resultsFailed ? series?.variants : undefined);
    const asked = chosen().getAll("key");
    const keys = asked.length > 0 ? asked : (series?.keys ?? []);
    const report = results?.report && withoutEarlyVerdicts(run(), results.report);
    view.element.hidden = !series || !places || keys.length === 0;
    const placeholder = series && places ? !resultsFailed && noMetrics(run()) : loading();
    patch(above, reading ? readingProgress(reading) : view.element.hidden && placeholder);
    if (!series || !places || keys.length === 0) return;
    const scoredKeys = results?.keys?.length ? results.keys : keys;
    const controls = scoreMenus(run(), places, report);
    const allKeys = series.all_keys;
    view.draw({ allKeys, keys, variants: places, report, scoredKeys, curves: series, controls });
    const cut = series.seeds.length >= MOST_SEEDS_DRAWN;
    patch(
      below,
      cut &&
        h("p", { class: "note" }, `Curves are of the first ${count(MOST_SEEDS_DRAWN, "seed")}.`),
      report && sentences("verdicts", "verdict", verdictsOn(report, scoredKeys[0])),
      report && sentences("cautions", "warning", report.warnings),
    );
  }

  /** @param {Reading} reading */
  const due = ({ complete }) => (!complete ? 0 : isLive(run()) ? 2000 : 5000);
  const refreshResults = poll(signal, problems[0], async (signal) => {
    const names = ["key", "reduce", "baseline"];
    const asked = Object.fromEntries(names.map((name) => [name, chosen().getAll(name)]));
    try {
      results = /** @type {Results} */ (await get(`${route}/results`, asked, signal));
      [variants, resultsFailed] = [results.report?.variants ?? variants, false];
      return due(results);
    } catch (error) {
      if (!signal.aborted && !(error instanceof Unreachable))
        [results, resultsFailed] = [undefined, true];
      throw error;
    } finally {
      if (!signal.aborted) draw();
    }
  });
  const refreshCurves = poll(signal, problems[1], async (signal) => {
    /** @type {Series} */
    const fresh = await get(`${route}/series`, { key: chosen().getAll("key") }, signal);
    curveReading = fresh;
    if (fresh.complete) onSeries((series = fresh));
    draw();
    return due(fresh);
  });
  onChoice(["key", "reduce", "baseline"], signal, () => {
    results = undefined;
    refreshResults();
    draw();
  });
  onChoice(["key"], signal, refreshCurves);
  draw();
  return h("div", { id: "results" }, problems, above, view.element, below);
}
