// A chart of one metric across seeds. Chart.js must already be on the page, as the global `Chart`.
// Names reach only the canvas, so they stay text.

import { bandOf, lineOf, rangeWithoutSpikes } from "./lines.js";
import { bracketed, count, figure, finestOf } from "./numbers.js";

/** @import {Dot} from "./lines.js" */
/** @import {Interval} from "./numbers.js" */
/** @import {Metric, SeedCurve} from "./types.js" */

/** @typedef {import("chart.js").ChartDataset<"line", Dot[]> & {seed?: string}} Line */
/** @typedef {import("chart.js").Chart<"line", Dot[]>} LineChart */
/** @typedef {{name: string, color: string, dash: number[], metric: Metric}} Layer One variant. */
/** @typedef {{smoothing: string, seeds: boolean, logarithmic: boolean, spikes: boolean}} View */

const FAINT = "66";
const MOST_IN_TOOLTIP = 8;
const NEAR_PIXELS = 12;

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

/** 30000 gives 30K. @param {number | string} step */
const compactly = (step) => COMPACT.format(Number(step));

/** @param {string} name @param {{mean: number, ci95: Interval, n: number}} estimate */
function describeMean(name, estimate) {
  const finest = finestOf([estimate]);
  const numbers = `${figure(estimate.mean, finest)} ${bracketed(estimate.ci95, finest)}`.trim();
  return `${name || "mean"}: ${numbers}, n = ${estimate.n}`;
}

/** What became of a seed that did not go well, or "". @param {SeedCurve} seed */
export function mishapOf({ state, not_finite_at }) {
  const ending = state === "failed" || state === "cancelled" ? [state] : [];
  const step = not_finite_at?.toLocaleString("en");
  return [...(step ? [`NaN or infinite at step ${step}`] : []), ...ending].join(", ");
}

/** @param {Layer} layer @param {Dot[]} data @param {Partial<Line>} style @returns {Line} */
const line = ({ color }, data, style) => ({
  data,
  borderColor: color,
  backgroundColor: color,
  pointRadius: 0,
  ...style,
});

/** Whether a good part of its line has no mean beside it. @param {Layer} layer @param {SeedCurve} seed */
function outrunsMean({ metric }, { points }) {
  const [first, last] = [points[0][0], points[points.length - 1][0]];
  return last - (metric.curves?.band.at(-1)?.step ?? -Infinity) > (last - first) / 5;
}

/**
 * A faint line. That of a seed with a mishap is always drawn, dotted and with a cross, and so is one
 * that the mean cannot stand for.
 * @param {Layer} layer @param {SeedCurve} seed @param {View} view @returns {Line[]}
 */
function seedLines(layer, seed, view) {
  const mishap = mishapOf(seed);
  if (!mishap && !view.seeds && !outrunsMean(layer, seed)) return [];
  const name = [layer.name, seed.name, mishap && `(${mishap})`].filter(Boolean).join(" ");
  const dots = lineOf(seed, view.smoothing);
  const style = { seed: name, borderWidth: 1, borderColor: layer.color + FAINT };
  if (!mishap) return [line(layer, dots, style)];
  const until = seed.not_finite_at ?? Infinity;
  const end = dots.filter(({ x, y }) => x <= until && Number.isFinite(y)).slice(-1);
  return [
    line(layer, dots, { ...style, borderColor: layer.color, borderDash: [2, 3] }),
    line(layer, end, { seed: name, pointStyle: "crossRot", pointRadius: 7, borderWidth: 2.5 }),
  ];
}

/** @param {Layer} layer @param {View} view @param {string} shade @returns {Line[]} */
function curveLines(layer, view, shade) {
  const { name, color, dash, metric } = layer;
  if (!metric.curves) return [];
  const band = bandOf(metric.curves, view.smoothing);
  const edge = (/** @type {0 | 1} */ side) =>
    band.map(({ step, ci95 }) => ({ x: step, y: ci95?.[side] ?? NaN }));
  const means = band.map((point) => ({
    x: point.step,
    y: point.mean,
    get about() {
      return describeMean(name, point);
    },
  }));
  const bold = { order: -1, borderWidth: 2, borderDash: dash };
  return [
    line(layer, means, { ...bold, label: name, pointRadius: means.length > 1 ? 0 : 3 }),
    ...metric.curves.seeds.flatMap((seed) => seedLines(layer, seed, view)),
    line(layer, edge(0), { borderWidth: 0 }),
    line(layer, edge(1), { borderWidth: 0, fill: "-1", backgroundColor: color + shade }),
  ];
}

/**
 * Where seeds have no curve: a dot each, beside the mean and its interval.
 * @param {Layer} layer @param {number} place
 */
function dotLines(layer, place) {
  const { name, color, metric } = layer;
  const { seeds = [], band = [] } = metric.curves ?? {};
  const counted = seeds.filter(({ in_band }) => in_band);
  const scores = { mean: metric.mean ?? NaN, ci95: metric.ci95, n: metric.values.length };
  const estimate = band.length === 1 ? band[0] : scores;
  const x = place + 0.1;
  const dot = { pointRadius: 3.5, borderWidth: 0, backgroundColor: color + FAINT };
  const ends = (estimate.ci95 ?? []).map((y) => ({ x, y }));
  const about = describeMean(name, estimate);
  return [
    line(layer, [{ x, y: estimate.mean, about }], { label: name, pointRadius: 5 }),
    line(layer, ends, { borderWidth: 2 }),
    ...counted.map((seed) =>
      line(layer, [{ x: place - 0.1, y: seed.points[0][1] ?? NaN }], {
        ...dot,
        seed: `${name} ${seed.name}`.trim(),
      }),
    ),
  ];
}

/**
 * The seeds set the scale: with few of them the band can be far wider than anything they did.
 * @param {Layer[]} layers @param {View} view
 */
function valueAxis(layers, view) {
  const seeds = layers.flatMap(({ metric }) => metric.curves?.seeds ?? []);
  const level = view.smoothing === "none" ? "none" : "light";
  const valuesOf = (/** @type {SeedCurve[]} */ some) =>
    some.flatMap((seed) => lineOf(seed, level).map(({ y }) => y)).filter(Number.isFinite);
  const all = valuesOf(seeds);
  const hidden = view.logarithmic ? all.filter((y) => y <= 0).length : 0;
  const logarithmic = view.logarithmic && hidden < all.length;
  const notes = [];
  if (hidden > 0 && logarithmic) notes.push(`The log scale omits ${count(hidden, "point")} ≤ 0.`);
  if (hidden > 0 && !logarithmic) notes.push("No value is above 0, so the scale stays linear.");

  const scaled = (/** @type {number[]} */ values) =>
    logarithmic ? values.map(Math.log10).filter(Number.isFinite) : values;
  const typical = view.spikes ? [] : valuesOf(seeds.filter(({ in_band }) => in_band));
  const middle = Float64Array.from(typical).sort()[typical.length >> 1];
  // Where a seed ends is no spike. But one that has blown up must not flatten the others.
  const ending = layers.flatMap(({ metric: { curves, better } }) =>
    (curves?.seeds ?? [])
      .flatMap((seed) => (seed.in_band ? valuesOf([seed]).slice(-1) : []))
      .filter((y) => !better || y < middle === (better === "lower")),
  );
  const { min, max, spikes } = rangeWithoutSpikes(scaled(typical), scaled(all), scaled(ending));
  if (spikes > 0) notes.push(`The axis leaves out ${count(spikes, "extreme point")}.`);
  const margin = (max - min) * 0.06;
  const ends = [min - margin, max + margin].map((end) => (logarithmic ? 10 ** end : end));
  return { logarithmic, spikes, notes, range: margin > 0 ? { min: ends[0], max: ends[1] } : {} };
}

/**
 * What the tooltip shows: the seed whose line is under the pointer, else the nearest means.
 * @type {import("chart.js").InteractionModeFunction}
 */
function nearestLines(chart, event) {
  const [x, y] = [event.x ?? 0, event.y ?? 0];
  const lines = /** @type {Line[]} */ (chart.data.datasets);
  const near = chart.getSortedVisibleDatasetMetas().flatMap(({ index: datasetIndex, data }) => {
    const { label, seed } = lines[datasetIndex];
    const drawn = data.filter((point) => Number.isFinite(point.y));
    if ((label ?? seed) === undefined || drawn.length === 0) return [];
    const element = drawn.reduce((a, b) => (Math.abs(b.x - x) < Math.abs(a.x - x) ? b : a));
    const distance = Math.hypot(element.x - x, element.y - y);
    return [{ element, datasetIndex, index: data.indexOf(element), seed, distance }];
  });
  near.sort((a, b) => a.distance - b.distance);
  if (near[0]?.seed && near[0].distance < NEAR_PIXELS) return [near[0]];
  const means = near.filter(({ seed }) => !seed).slice(0, MOST_IN_TOOLTIP);
  return means.sort((a, b) => a.element.y - b.element.y);
}

/**
 * Draws `layers` in place of any chart already on `canvas`. The chart fills the canvas's parent, and
 * takes its text colour from it. Returns what the chart leaves out.
 * @param {HTMLCanvasElement} canvas @param {Layer[]} layers @param {View} view
 */
export function drawMetric(canvas, layers, view) {
  const hasCurves = layers.some(({ metric }) =>
    metric.curves?.seeds.some(({ points }) => points.length > 1),
  );
  const stepKey = layers[0]?.metric.curves?.step_key || "record";
  const color = getComputedStyle(canvas).color;
  const grid = { color: "#88888826", drawBorder: false };
  const ticks = { color, includeBounds: false, maxTicksLimit: 8 };
  const stepAxis = {
    title: { display: true, text: stepKey, color },
    grid,
    ticks: { ...ticks, maxRotation: 0, callback: compactly },
  };
  const variantAxis = { display: false, min: -0.5, max: layers.length - 0.5 };
  const { logarithmic, range, notes, spikes } = valueAxis(
    layers,
    hasCurves ? view : { ...view, spikes: true },
  );
  const logTick = (/** @type {number | string} */ y) => String(Number(Number(y).toPrecision(3)));
  const isCutShort = (/** @type {Layer} */ layer) =>
    layer.metric.curves?.seeds.some((seed) => seed.in_band && outrunsMean(layer, seed));
  if (layers.some(isCutShort)) notes.push("A mean ends where the shortest of its seeds does.");
  const shade = layers.length > 4 ? "14" : "26";
  const datasets = layers.flatMap((layer, place) =>
    hasCurves ? curveLines(layer, view, shade) : dotLines(layer, place),
  );

  Chart.Interaction.modes.lines = nearestLines;
  Chart.getChart(canvas)?.destroy();
  /** @type {import("chart.js").ChartConfiguration<"line", Dot[]>} */
  const configuration = {
    type: "line",
    data: { datasets },
    options: {
      animation: false,
      parsing: false,
      maintainAspectRatio: false,
      interaction: { mode: "lines" },
      scales: {
        x: { type: "linear", ...(hasCurves ? stepAxis : variantAxis) },
        y: {
          type: logarithmic ? "logarithmic" : "linear",
          grid,
          ticks: logarithmic ? { ...ticks, callback: logTick } : ticks,
          ...(hasCurves ? range : {}),
        },
      },
      plugins: {
        legend: { display: false },
        tooltip: {
          callbacks: {
            title: ([first]) => (hasCurves && first ? `${stepKey} ${first.parsed.x}` : ""),
            label: ({ raw, parsed, datasetIndex }) =>
              /** @type {Dot} */ (raw).about ??
              `${datasets[datasetIndex].seed}: ${figure(parsed.y)}`,
          },
        },
      },
    },
  };
  new Chart(canvas, configuration);
  return { notes, spikes };
}
