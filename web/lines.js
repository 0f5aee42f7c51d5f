// What a chart draws of seeds' curves: smoothed lines, their mean, and a range that holds them.

/** @import {BandPoint, Curves, SeedCurve} from "./types.js" */

/** @typedef {{x: number, y: number, about?: string}} Dot `about` is its tooltip. */

/**
 * Each level but `none` starts from the means of a curve's stretches, and averages each point with
 * this share of the curve on either side.
 * @type {Record<string, number>}
 */
export const SMOOTHINGS = { none: 0, light: 0, medium: 0.025, strong: 0.08 };

/** @param {number[]} values */
const average = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Whether that level changes the line. @param {SeedCurve} seed @param {string} smoothing */
export const isSmoothed = (seed, smoothing) =>
  smoothing !== "none" && (Boolean(seed.means) || SMOOTHINGS[smoothing] > 0);

/** @param {SeedCurve} seed @param {string} smoothing @returns {Dot[]} */
export function lineOf(seed, smoothing) {
  const points = (smoothing !== "none" && seed.means) || seed.points;
  const reach = Math.ceil(SMOOTHINGS[smoothing] * points.length);
  return points.map(([x, y], i) => {
    // The window stays centred, so that a rising curve does not sag at its end.
    const side = Math.min(reach, i, points.length - 1 - i);
    if (y === null || side === 0) return { x, y: y ?? NaN };
    return { x, y: average(points.slice(i - side, i + side + 1).flatMap(([, y]) => y ?? [])) };
  });
}

/** The line's value at each of the rising `steps`. @param {Dot[]} dots @param {number[]} steps */
function valuesAt(dots, steps) {
  let next = 0;
  return steps.map((step) => {
    while (next < dots.length - 1 && dots[next].x < step) next++;
    const [a, b] = [dots[next - 1], dots[next]];
    return !a || b.x <= step ? b.y : a.y + ((b.y - a.y) * (step - a.x)) / (b.x - a.x);
  });
}

/**
 * The report's band; or, over the same seeds and steps, that of their smoothed lines.
 * @param {Curves} curves @param {string} smoothing @returns {BandPoint[]}
 */
export function bandOf({ seeds, band, t95 }, smoothing) {
  const counted = seeds.filter(({ in_band }) => in_band);
  if (!counted.some((seed) => isSmoothed(seed, smoothing))) return band;
  const steps = band.map(({ step }) => step);
  const lines = counted.map((seed) => valuesAt(lineOf(seed, smoothing), steps));
  return band.map(({ step, n }, i) => {
    const values = lines.map((line) => line[i]);
    const mean = average(values);
    const error = Math.sqrt(average(values.map((value) => (value - mean) ** 2)) / (n - 1));
    return { step, n, mean, ci95: t95 ? [mean - t95 * error, mean + t95 * error] : null };
  });
}

/**
 * The least and greatest of `all`, but for spikes: values that lie outside the middle nine tenths
 * of `typical` by more than three times their spread, and beyond all of `results`. No list has NaN.
 * @param {number[]} typical @param {number[]} all @param {number[]} results
 */
export function rangeWithoutSpikes(typical, all, results = []) {
  const sorted = Float64Array.from(typical).sort();
  const tail = Math.floor(sorted.length / 20);
  const [low, high] = [sorted[tail], sorted[sorted.length - 1 - tail]];
  const reach = 3 * (high - low);
  const [least, most] = [Math.min(low, ...results), Math.max(high, ...results)];
  const kept = reach > 0 ? all.filter((y) => y >= least - reach && y <= most + reach) : all;
  return {
    min: kept.reduce((a, b) => Math.min(a, b), Infinity),
    max: kept.reduce((a, b) => Math.max(a, b), -Infinity),
    spikes: all.length - kept.length,
  };
}
