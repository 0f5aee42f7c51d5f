// The pages' rules that need no browser.

import assert from "node:assert/strict";
import { test } from "node:test";

import { lastDrawn } from "../../web/dashboard/screen.js";
import { bandOf, lineOf, rangeWithoutSpikes } from "../../web/lines.js";
import { figure, finestOf } from "../../web/numbers.js";

/** @param {(number | null)[]} values @returns {import("../../web/types.js").SeedCurve} */
const seedOf = (values, in_band = true) => ({
  name: "",
  state: null,
  in_band,
  not_finite_at: null,
  points: values.map((value, step) => [step, value]),
});

test("figures have four digits, or those that tell means apart", () => {
  /** @param {number[]} means */
  const shown = (...means) => {
    const finest = finestOf(means.map((mean) => ({ mean })));
    return means.map((mean) => figure(mean, finest));
  };
  assert.deepEqual(shown(0, -1.5, 12345.6, 2e-5), [
    "0.00000",
    "-1.50000",
    "12,345.60000",
    "2.000e-5",
  ]);
  assert.deepEqual(shown(2.30209, 2.30243), ["2.3021", "2.3024"]);
  assert.deepEqual(shown(0.3, 0.1 + 0.2), ["0.3000", "0.3000"]);
  assert.deepEqual(
    [12345.6, -0.5, NaN, null].map((x) => figure(x)),
    ["12,346", "-0.5000", "–", "–"],
  );
  assert.equal(finestOf([{ mean: 1, ci95: [0, 2] }, { mean: 1.0000001 }]), 0.002);
});

test("smoothing is centred, and keeps gaps", () => {
  const values = lineOf(seedOf([0, 3, 0, null, 6, 0]), "medium").map(({ y }) => y);
  assert.deepEqual(values, [0, 1, 1.5, NaN, 3, 0]);
});

test("a smoothed band is of the smoothed seeds that count", () => {
  const seeds = [seedOf([0, 3, 0]), seedOf([0, 9, 0]), seedOf([0, 99, 0], false)];
  const band = [{ step: 1, n: 2, mean: 6, ci95: null }];
  const curves = { step_key: "step", t95: 12, seeds, band };
  assert.equal(bandOf(curves, "light"), band);
  assert.deepEqual(bandOf(curves, "medium"), [{ step: 1, n: 2, mean: 2, ci95: [-10, 14] }]);
});

test("a range leaves out a spike, but not a result or a rare success", () => {
  const values = [...Array.from({ length: 100 }, (_, i) => i), 1e6];
  assert.deepEqual(rangeWithoutSpikes(values, values), { min: 0, max: 99, spikes: 1 });
  assert.equal(rangeWithoutSpikes(values, values, [1e6]).max, 1e6);
  const sparse = [...Array(100).fill(0), 1];
  assert.deepEqual(rangeWithoutSpikes(sparse, sparse), { min: 0, max: 1, spikes: 0 });
});

test("a line of output loses its escapes and what was written over", () => {
  for (const [line, shown] of [
    ["\x1b[1;31mred\x1b(B\x1b[m", "red"],
    ["\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\", "link"],
    ["\x1b7\x1b=saved\x1b8", "saved"],
    ["wait |\b/\b-\b \bdone", "wait done"],
    ["1/9\b\b\b\r2/9\r", "2/9"],
  ]) {
    assert.equal(lastDrawn(line), shown);
  }
});
