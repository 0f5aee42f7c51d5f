// Times a large run's page in Chromium, beside `seedbed report`: 12 variants, 5 seeds, 20,000 steps
// and 40 metrics. Fails unless the first results take at most twice the report's time, and a change
// of metric or reduction 300 ms. `charts` is how much later than those the first charts come.
// The data takes 350 MB of the temporary folder.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { test } from "node:test";

import { openPage } from "../web/browser.js";
import { Sandbox } from "../web/sandbox.js";

const REPEATS = 5;
const WRITE_METRICS = `
awk -v seed="$SEEDBED_SEED" -v v="\${SEEDBED_VARIANT#v=}" 'BEGIN {
  srand(seed + 100 * v); printf "step"
  for (key = 10; key < 50; key++) printf ",metric_%d", key
  for (step = 0; step < 20000; step++) {
    printf "\\n%d", step
    for (key = 10; key < 50; key++) printf ",%.4f", rand() * 4 - 1
  }
  print ""
}' > "$SEEDBED_DIR/metrics.csv"`;

/** @param {() => Promise<unknown>} work */
async function milliseconds(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/**
 * Runs in the page: goes to `address` or chooses from a menu, and gives the milliseconds until a
 * frame has been drawn that says `expected` and has nothing left to load, in the table or `charts`.
 * @param {{address?: string, menu?: string, value?: string, expected: string, charts: boolean}} step
 */
async function timeInPage({ address, menu, value = "", expected, charts }) {
  const began = performance.now();
  if (address) location.hash = address;
  const select = document.querySelector(`select[name=${menu}]`);
  if (select instanceof HTMLSelectElement) {
    select.value = value;
    select.dispatchEvent(new Event("change", { bubbles: true }));
  }
  const says = (/** @type {string} */ text) =>
    document.querySelector("#results")?.textContent?.includes(text);
  do await new Promise(requestAnimationFrame);
  while (!says(expected) || (charts && says("Loading…")));
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - began;
}

test("a large run on the dashboard", async (t) => {
  const box = new Sandbox(t);
  box.write("cues/metrics", WRITE_METRICS);
  const variants = `v=${Array.from({ length: 12 }, (_, i) => i + 1)}`;
  const flags = ["--seeds", "1-5", "--vary", variants, "--num-gpus", "0"];
  const id = await box.submit("large", flags, "metrics");
  await box.seedbed("wait", id);
  execFileSync("sync");

  /** @type {Record<string, number[]>} */
  const times = { report: [], first: [], charts: [], metric: [], reduction: [] };
  const { page } = await openPage(t, "about:blank");
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const forgetCache = () =>
      rmSync(box.path("runs/large/.seedbed/cache"), { recursive: true, force: true });
    forgetCache();
    times.report.push(await milliseconds(() => box.seedbed("report", id)));
    forgetCache();
    const { dashboard, link } = await box.startDashboard();
    await page.goto(link);
    await page.locator("#runs a").waitFor();
    /** @param {string} name @param {Parameters<typeof timeInPage>[0]} step */
    const time = async (name, step) => times[name].push(await page.evaluate(timeInPage, step));
    await time("first", { address: `#/runs/${id}`, expected: "reduced by last", charts: false });
    await time("charts", { expected: "reduced by last", charts: true });
    await time("reduction", { menu: "reduce", value: "auc", expected: "by auc", charts: false });
    const value = `metric_${30 + repeat}`;
    await time("metric", { menu: "key", value, expected: `${value}, reduced`, charts: true });
    await page.goto("about:blank");
    await dashboard.stop();
  }

  const median = (/** @type {string} */ name) => times[name].sort((a, b) => a - b)[REPEATS >> 1];
  for (const [name, all] of Object.entries(times)) {
    const [middle, least, most] = [median(name), all[0], all[REPEATS - 1]].map(Math.round);
    console.log(`${name}: ${middle} ms (${least} to ${most})`);
  }
  assert.ok(median("first") <= 2 * median("report"), "the first results are late");
  assert.ok(Math.max(median("metric"), median("reduction")) <= 300, "a change is slow");
});
