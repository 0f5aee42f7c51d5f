import assert from "node:assert/strict";
import { test } from "node:test";

import { openPage, skip } from "./browser.js";
import { Sandbox, eventually } from "./sandbox.js";

const MARKUP = "<img src=x onerror=console.error(1)><b>bold";

/** Logs a step. Variant b scores ten more. @param {number} step */
const logStep = (step) => `
lead=0; [ "$SEEDBED_VARIANT" = v=a ] || lead=10
printf '{"step": ${step}, "score": %d, "${MARKUP}": 1}\\n' $((${step} + SEEDBED_SEED + lead)) \\
  >> "$SEEDBED_DIR/metrics.jsonl"
printf 'bar 1\\rbar 2\\r\\033[31mstep ${step}\\033[0m ${MARKUP}\\n'`;

/** The values of a chart's first mean. @param {import("playwright-core").Locator} canvas */
const meanOn = (canvas) =>
  canvas.evaluate((element) => {
    const chart = /** @type {import("../../web/charts.js").LineChart | undefined} */ (
      Chart.getChart(/** @type {HTMLCanvasElement} */ (element))
    );
    return chart?.data.datasets[0].data.map(({ y }) => y).join(" ");
  });

test("the dashboard", { skip }, async (t) => {
  const box = new Sandbox(t);
  const coordinator = await box.startCoordinator();
  const link = await box.seedbed("dashboard", "--link");
  const { page, errors, requests } = await openPage(t, link);
  /** @param {string} name */
  const follow = (name) => page.getByRole("link", { name, exact: true }).click();
  /** @param {string} selector @param {string | RegExp} text */
  const sees = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
  /** @param {string} expected */
  const seedsAre = (expected) =>
    eventually(
      async () => (await page.locator("#seeds .badge").allInnerTexts()).join(" ") === expected,
    );
  const noMarkup = async () => assert.equal(await page.locator("main :is(img, b)").count(), 0);

  await t.test("signs in, and keeps no secret in the address", async () => {
    await sees("main", "No runs yet");
    assert.equal(page.url(), `${box.url}/#/runs`);
  });

  await t.test("says why a run waits, and who holds each GPU", async () => {
    const flags = ["--seeds", "1,2", "--vary", "v=a,b", "--set", `note=${MARKUP}`];
    const sizes = ["--num-gpus", "0.5", "--max-parallel", "3", "--name", MARKUP];
    await box.submit("run", [...flags, ...sizes], "1", "2", "3", "end");
    await sees("#runs a", MARKUP);
    await noMarkup();
    await follow("Pool");
    await sees("#queue td", /worker/);
    await box.startWorker("<b>node");
    await sees(".slot", /GPU 1.*v=a\/train_0.*v=b\/train_0/);
    await sees("#queue td", "--max-parallel");
    await noMarkup();
  });

  await t.test("draws curves as they grow", async () => {
    await follow(MARKUP);
    await seedsAre("running running running pending");
    await sees("main", "No metrics yet");
    const canvas = page.locator("[data-key=score] canvas");
    box.write("cues/1", logStep(1));
    box.write("cues/2", logStep(2));
    await eventually(async () => (await meanOn(canvas)) === "2.5 3.5");
    await sees("#results .note", "running seeds, each at its own step");
    assert.equal(await page.locator(".best, #verdicts").count(), 0);
    await sees("figcaption", MARKUP);
    await noMarkup();
    await page.getByRole("button", { name: MARKUP, pressed: true }).press("Enter");
    await eventually(async () => (await page.locator("canvas").count()) === 1);
    assert.equal(await page.evaluate(() => document.activeElement?.textContent), MARKUP);
    await page.getByLabel("Logarithmic scale").click();
    await page.reload();
    await page.waitForFunction(
      () => Object.values(Chart.instances)[0]?.scales.y.type === "logarithmic",
    );
    assert.equal(await page.locator("canvas").count(), 1);
  });

  await t.test("follows a log, as a terminal would show it", async () => {
    await follow("v=b/train_0");
    await sees(".screen", "step 2");
    box.write("cues/3", logStep(3));
    await sees(".screen", "step 3");
    const lines = [1, 2, 3].map((step) => `step ${step} ${MARKUP}\n`);
    assert.equal(await page.locator(".screen").textContent(), lines.join(""));
    await noMarkup();
  });

  await t.test("shows the config and the plan", async () => {
    await follow("Config");
    await sees("pre", MARKUP);
    await follow("Plan");
    await sees("pre", '"placement"');
    await noMarkup();
  });

  await t.test("sees the seeds end, and compares the variants", async () => {
    await follow("Overview");
    await seedsAre("running running running pending");
    box.write("cues/end", "");
    await seedsAre("succeeded succeeded succeeded succeeded");
    await sees("#run .badge", "succeeded");
    await sees("#results tr", /b214\.50.*\+10\.00/);
    await sees("#verdicts", "v=b against v=a on score: higher by 10");
    await noMarkup();
  });

  await t.test("fits a phone, and searches by keyboard", async () => {
    await page.setViewportSize({ width: 375, height: 700 });
    for (const name of ["Overview", "Log", "Plan", "Pool", "Runs"]) {
      await follow(name);
      await page.locator("main :is(table, pre, article)").first().waitFor();
      await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth);
    }
    await page.getByRole("searchbox").waitFor();
    await page.keyboard.type("/no such run");
    await sees("main", "No run matches");
  });

  await t.test("has asked no other host, and had no error", () => {
    assert.deepEqual([...new Set(requests.map((url) => new URL(url).origin))], [box.url]);
    assert.ok(!requests.join().includes(box.token));
    assert.deepEqual(errors, []);
  });

  await t.test("says when it is cut off, and recovers", async () => {
    await coordinator.stop();
    await sees("#banner", "not answering");
    await box.startCoordinator();
    await sees("#connection", "Live");
    await page.getByRole("searchbox").fill("");
    await sees("#runs a", MARKUP);
  });

  await t.test("takes a token where the link is spent", async () => {
    await page.evaluate(() => localStorage.clear());
    await page.goto("about:blank");
    await page.goto(link);
    await sees("#banner", "Not signed in");
    await page.getByLabel("Token").fill("wrong");
    await page.keyboard.press("Enter");
    await sees("#banner", "does not accept");
    await page.getByLabel("Token").fill(` ${box.token} `);
    await page.keyboard.press("Enter");
    await sees("#runs a", MARKUP);
  });
});
