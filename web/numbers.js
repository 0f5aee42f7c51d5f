// Numbers as people read them.

/** @typedef {[number, number] | null} Interval */

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n > 0 && n <= 1 ? "" : "s"}`;

/**
 * Four significant digits, or as many more as it takes to show a difference of `finest`.
 * @param {number | null | undefined} value
 */
export function figure(value, finest = Infinity) {
  if (value === null || value === undefined || !Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  const power = (/** @type {number} */ x) => Math.floor(Math.log10(x || 1));
  const digits = Math.min(Math.max(power(size) - power(finest) + 1, 4), 12);
  if (size >= 1e7 || (size > 0 && size < 1e-3)) return value.toExponential(digits - 1);
  const decimals = Math.max(digits - 1 - power(size), 0);
  const [whole, ...fraction] = size.toFixed(decimals).split(".");
  return [(value < 0 ? "-" : "") + Number(whole).toLocaleString("en"), ...fraction].join(".");
}

/**
 * The `finest` that tells these means apart, and gives each interval a width. Means that are far
 * closer than any interval is narrow get no more digits for it.
 * @param {{mean: number | null, ci95?: Interval}[]} estimates
 */
export function finestOf(estimates) {
  const least = (/** @type {number[]} */ sizes) =>
    sizes.reduce((a, b) => (b > 0 ? Math.min(a, b) : a), Infinity);
  const means = estimates.flatMap(({ mean }) => mean ?? []).sort((a, b) => a - b);
  // What differs by less is one number, summed in two orders.
  const real = (/** @type {number} */ high, /** @type {number} */ low) =>
    high - low > 1e-11 * Math.abs(high) ? high - low : 0;
  const gap = least(means.slice(1).map((mean, i) => real(mean, means[i])));
  const width = least(estimates.map(({ ci95 }) => (ci95 ? real(ci95[1], ci95[0]) : 0)));
  return width === Infinity ? gap : Math.min(width / 10, Math.max(gap, width / 1000));
}

/** @param {Interval | undefined} interval */
export const bracketed = (interval, finest = Infinity) =>
  interval ? `[${interval.map((end) => figure(end, finest)).join(", ")}]` : "";
