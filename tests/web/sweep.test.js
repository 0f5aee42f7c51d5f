import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { test } from "node:test";

import { openPage, skip } from "./browser.js";
import { Sandbox, eventually } from "./sandbox.js";
import { curvesCue, finishedRun, openDashboard } from "./sweeps.js";

const TWELVE = Array.from({ length: 12 }, (_, i) => i + 1);

test("a sweep's page", { skip }, async (t) => {
  const box = new Sandbox(t);
  await box.startCoordinator();
  await box.startWorker();
  const noisy = "v * step / 2000 + rand() / 2 + (v == 3 && seed == 1 && step == 700) * 1e6";
  const cue = curvesCue(2000, noisy, "-v - rand()");
  const sweep = await finishedRun(box, "sweep", cue, "--seeds", "1-3", "--vary", `v=${TWELVE}`);
  const { page, errors, open, sees, lists, texts, chart } = await openDashboard(t, box);
  /** @param {string} name */
  const press = (name) => page.getByRole("button", { name, exact: true }).first().click();
  /** @param {string} label @param {string} value */
  const select = (label, value) => page.getByLabel(label, { exact: true }).selectOption(value);
  /** @param {string} title @param {string[]} names */
  const draws = (title, ...names) =>
    eventually(async () => String((await chart(title)).names) === String(names));

  await t.test("has one table of variants, with the best marked, that sorts", async () => {
    await open(`runs/${sweep}`);
    await lists("#variants .axis:not(th)", TWELVE.join(" "));
    await sees("#variants tr:has(.best) .axis", "12");
    await page.locator("#variants th").getByText("score").click();
    await lists("#variants .axis:not(th)", TWELVE.toReversed().join(" "));
  });

  await t.test("gives each variant a colour, and survives a spike", async () => {
    const { colours, top, seeds } = await chart("score");
    assert.equal(new Set(colours).size, 12);
    assert.deepEqual(seeds, []);
    assert.ok(top > 12 && top < 14, `the axis ends at ${top}`);
    await sees("figure .note", "leaves out 1 extreme point");
    await page.getByLabel("Show extreme points").click();
    await select("Smoothing", "none");
    await eventually(async () => (await chart("score")).top > 1e6);
    await page.getByLabel("Show extreme points").click();
    await select("Smoothing", "strong");
  });

  await t.test("picks and isolates variants in every chart", async () => {
    await press("Show only v=5");
    await press("Show v=7");
    for (const key of ["score", "loss"]) await draws(key, "v=5", "v=7");
    assert.equal((await chart("score")).seeds[0], "v=5 train_0 (seed 1)");
  });

  await t.test("names a seed under the pointer", async () => {
    const canvas = page.locator("canvas").first();
    await canvas.scrollIntoViewIfNeeded();
    const position = await canvas.evaluate((element) => {
      const chart = Chart.getChart(/** @type {HTMLCanvasElement} */ (element));
      const { x = 0, y = 0 } = chart?.getDatasetMeta(1).data[1] ?? {};
      return { x, y };
    });
    await canvas.hover({ position });
    const tooltip = await page.waitForFunction(
      (element) => Chart.getChart(/** @type {HTMLCanvasElement} */ (element))?.tooltip?.body,
      await canvas.elementHandle(),
    );
    assert.match((await tooltip.jsonValue())?.[0].lines[0] ?? "", /^v=\d train_\d \(seed \d\): /);
  });

  await t.test("keeps the whole view through tabs, Back and a reload", async () => {
    await select("Seeds", "off");
    const address = page.url();
    for (const name of ["Log", "Overview"]) await page.getByRole("link", { name }).click();
    assert.equal(page.url(), address);
    await page.getByRole("link", { name: "Pool" }).click();
    await page.goBack();
    await page.reload();
    await draws("score", "v=5", "v=7");
    assert.deepEqual((await chart("score")).seeds, []);
    assert.equal(await page.getByLabel("Smoothing").inputValue(), "strong");
    assert.equal((await texts("#variants td.axis"))[0], "12");
  });

  await t.test("lets a second person in to that view, and signs one browser out", async (t) => {
    await press("Share");
    const link = await page.getByLabel("Link").inputValue();
    await press("Close");
    const { page: other } = await openPage(t, link);
    await other.locator("#variants .unpicked").first().waitFor();
    assert.equal(other.url(), page.url());
    await other.getByRole("button", { name: "Sign out" }).click();
    await other.reload();
    await other.getByLabel("Token").waitFor();
    await page.reload();
    await sees("#variants", "baseline");
  });

  await t.test("says that negative values have no log scale", async () => {
    await open(`runs/${sweep}?key=loss&log=loss`);
    await sees("figure .note", "the scale stays linear");
    assert.equal((await chart("loss")).scale, "linear");
  });

  await t.test("judges the metric and the reduction that were chosen", async () => {
    await open(`runs/${sweep}?reduce=mean-last:7`);
    await sees("#results .note", "score, reduced by mean-last:7");
    assert.equal(await page.getByLabel("Each seed's").inputValue(), "mean-last:7");
    await select("Metric", "loss");
    await sees("#verdicts", "on loss:");
    assert.doesNotMatch(String(await texts("#verdicts")), /on score/);
  });

  await t.test("shows no old number under a new label", async () => {
    /** @type {(value?: unknown) => void} */
    let release = () => {};
    const held = new Promise((resolve) => (release = resolve));
    await page.route(/results\?.*reduce=max/, (route) => held.then(() => route.continue()));
    await select("Each seed's", "max");
    await lists("#variants td.number", TWELVE.map(() => "…").join(" "));
    assert.deepEqual(await texts("#verdicts"), []);
    release();
    await sees("#results .note", "reduced by max");
  });

  await t.test("tells close means apart, and sees an evaluation that is added", async () => {
    const cue = curvesCue(3, "2.30175 + v * 0.00034 + (seed - 2) * 0.00001");
    await open(`runs/${await finishedRun(box, "close", cue, "--seeds", "1-3", "--vary", "v=1,2")}`);
    await sees("#variants tr", /2\.30209.*\[2\.30206\d*, 2\.30211/);
    await sees("#variants tr", "2.30243");
    appendFileSync(box.path("runs/close/v-1/train_0/metrics.csv"), "4,8.69582,1\n");
    await sees("#variants tr", "4.433");
  });

  await t.test("draws and judges a key that is only printed", async () => {
    const cue = `${curvesCue(3, "1")}
      for step in 1 2; do echo "step=$step success=$((step * SEEDBED_SEED + \${SEEDBED_VARIANT#v=}))"; done`;
    const flags = ["--seeds", "1-3", "--vary", "v=1,50", "-k", "success"];
    await open(`runs/${await finishedRun(box, "printed", cue, ...flags)}`);
    await sees("#verdicts", "v=50 against v=1 on success: higher by 49");
    assert.deepEqual((await chart("success")).means[0], [3, 5]);
  });

  await t.test("marks seeds that failed or went NaN, and keeps them out of the mean", async () => {
    const cue = `for step in 1 2 3 4; do
        case $SEEDBED_SEED.$step in 3.3) exit 1 ;; 4.[34]) y=NaN ;; *) y=$SEEDBED_SEED ;; esac
        echo "{\\"step\\": $step, \\"score\\": $y}" >> "$SEEDBED_DIR/metrics.jsonl"
      done`;
    await open(`runs/${await finishedRun(box, "mishaps", cue, "--seeds", "1-4")}?seeds=off`);
    await sees(
      "figure .note",
      /2 of 4 seeds.*seed 3\): failed.*seed 4\): NaN or infinite at step 3/,
    );
    const { means, seeds } = await chart("score");
    assert.deepEqual(means, [[1.5, 1.5, 1.5, 1.5]]);
    assert.equal(new Set(seeds).size, 2);
    await sees("#variants .lacking", "2/4");
    await sees("#seeds td:has(.diverged)", "NaN or infinite at step 3");
    assert.equal(await page.locator("#seeds .succeeded:not(.diverged)").count(), 2);
  });

  await t.test("keeps a verdict when another chart is hidden, and finds NaN there", async () => {
    const cue = curvesCue(3, "3 * v + seed", "seed == 1 && v == 1 && step == 2 ? log(-1) : seed");
    await open(`runs/${await finishedRun(box, "two", cue, "--seeds", "1-3", "--vary", "v=1,2")}`);
    await sees("#variants tr", /\+3\.000.*0\.043/);
    await press("loss");
    await lists("figcaption", "score");
    await sees("#results .note", "allow for looking at every metric");
    await sees("#variants tr", /\+3\.000.*0\.043/);
    await page.reload();
    await sees("#seeds td:has(.diverged)", "loss NaN");
  });

  await t.test("has a row for each method, and a panel for each problem", async () => {
    const flags = ["--seeds", "1,2", "--vary", "env=x,y,z", "--vary", "v=1,2"];
    await open(`runs/${await finishedRun(box, "suite", curvesCue(3, "v + seed"), ...flags)}`);
    await lists("figcaption", "score on x score on y score on z");
    await lists("#variants th", "Show all v x y z");
    await lists("#variants .best", "3.500 3.500 3.500");
    await press("Show only v=2");
    await draws("score on z", "v=2");
  });

  await t.test("has had no error", () => assert.deepEqual(errors, []));
});
