import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { openPage, scratchFolder, seedbed, skip } from "./browser.js";

const MARKUP = "</script><img src=x onerror=console.error(1)>";
const VARIANTS = ["<i>old", "new"];

/** Two variants of three seeds, each with a curve and a closing result. @param {string} folder */
function writeReport(folder) {
  VARIANTS.forEach((variant, lead) => {
    for (const seed of [0, 1, 2]) {
      const dir = join(folder, "run", variant, `train_${seed}`);
      mkdirSync(dir, { recursive: true });
      const lines = [1, 2, 3].map((step) =>
        JSON.stringify({ step, score: step + seed + 10 * lead }),
      );
      writeFileSync(join(dir, "metrics.jsonl"), lines.join("\n") + "\n");
      writeFileSync(join(dir, "results.json"), JSON.stringify({ [MARKUP]: seed }));
    }
  });
  const path = join(folder, "report.html");
  writeFileSync(path, execFileSync(seedbed, ["report", join(folder, "run"), "--format", "html"]));
  return pathToFileURL(path).href;
}

test("the HTML report", { skip }, async (t) => {
  const url = writeReport(scratchFolder(t));
  const { page, errors, requests } = await openPage(t, url);
  await page.waitForSelector("canvas");

  await t.test("draws each seed, and the mean with its band", async () => {
    const { lines, painted } = await page
      .locator("canvas")
      .first()
      .evaluate((element) => {
        const canvas = /** @type {HTMLCanvasElement} */ (element);
        const pixels = canvas
          .getContext("2d")
          ?.getImageData(0, 0, canvas.width, canvas.height).data;
        const chart = /** @type {import("../../web/charts.js").LineChart} */ (
          Chart.getChart(canvas)
        );
        return {
          lines: chart.data.datasets.map(({ data }) => data.map(({ y }) => y.toFixed(2)).join(" ")),
          painted:
            (pixels ?? []).filter((byte, i) => i % 4 === 3 && byte > 0).length /
            (canvas.width * canvas.height),
        };
      });
    assert.deepEqual(lines.slice(0, 6), [
      "2.00 3.00 4.00",
      "1.00 2.00 3.00",
      "2.00 3.00 4.00",
      "3.00 4.00 5.00",
      "-0.48 0.52 1.52",
      "4.48 5.48 6.48",
    ]);
    assert.equal(lines.length, 12);
    assert.ok(painted > 0.2, `only ${painted} of the chart is painted`);
  });

  await t.test("names each mean under the pointer", async () => {
    const canvas = page.locator("canvas").first();
    await canvas.hover();
    const tooltip = await page.waitForFunction(
      (element) => Chart.getChart(/** @type {HTMLCanvasElement} */ (element))?.tooltip?.body,
      await canvas.elementHandle(),
    );
    assert.deepEqual(
      (await tooltip.jsonValue())?.flatMap(({ lines }) => lines),
      ["new: 13.00 [10.52, 15.48], n = 3", "<i>old: 3.000 [0.5159, 5.484], n = 3"],
    );
  });

  await t.test("gives the verdict", async () => {
    assert.match(
      await page.locator("#verdicts").innerText(),
      /new against <i>old on score: higher by 10/,
    );
  });

  await t.test("has the table of variants first, as the legend of the charts", async () => {
    assert.deepEqual((await page.locator("h2").allInnerTexts()).slice(0, 3), [
      "Results",
      "Curves",
      "Verdicts",
    ]);
    await page.getByLabel("Show only new").click();
    await page.reload();
    const names = await page.evaluate(() =>
      Object.values(Chart.instances).map(({ data }) =>
        data.datasets.flatMap(({ label }) => label ?? []),
      ),
    );
    assert.deepEqual(names, [["new"], ["new"]]);
  });

  await t.test("shows markup as text", async () => {
    assert.deepEqual(await page.locator("figcaption").allInnerTexts(), ["score", MARKUP]);
    assert.equal(await page.locator("img, i:not(.legend i)").count(), 0);
  });

  await t.test("fits a phone", async () => {
    await page.setViewportSize({ width: 375, height: 700 });
    await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth);
  });

  await t.test("needs no other file, and has no error", () => {
    assert.deepEqual([...new Set(requests)], [url]);
    assert.deepEqual(errors, []);
  });
});
