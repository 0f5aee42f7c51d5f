import assert from "node:assert/strict";
import { test } from "node:test";

import { skip } from "./browser.js";
import { Sandbox, eventually } from "./sandbox.js";
import { finishedRun, openDashboard } from "./sweeps.js";

const LONG_NAME = "W".repeat(120);

test("a busy pool", { skip }, async (t) => {
  const box = new Sandbox(t);
  await box.startCoordinator();
  const workers = await Promise.all(["a", "b", "c", "d"].map((name) => box.startWorker(name)));
  const { page, open, sees, lists, texts } = await openDashboard(t, box);
  const failed = await finishedRun(box, "failed", "exit 3", "-s", "1", "--name", LONG_NAME);
  /** @type {string[]} */
  const ids = [];
  for (let i = 0; i < 120; i++) {
    ids.push(await box.submit(`r${i}`, ["-s", "1", "--num-gpus", "1", "--name", "same"], "end"));
  }

  await t.test("counts every seed, and lists the head of the queue", async () => {
    await open("pool");
    await lists(".tile strong", "4 / 4 8 / 8 8 / 16 8 112");
    assert.deepEqual(await texts("#queue code"), ids.slice(8, 18));
    await sees("#queue", "102 more seeds");
    const { runs, ...totals } = await box.get("status");
    assert.deepEqual(
      [totals.runs_under_way, totals.seeds_running, totals.seeds_waiting],
      [120, 8, 112],
    );
    assert.deepEqual(runs.map((/** @type {any} */ run) => run.id).reverse(), ids.slice(0, 100));
  });

  await t.test("tells two runs of one name apart", async () => {
    const holders = await texts(".holders span");
    assert.deepEqual(
      holders.sort(),
      ids
        .slice(0, 8)
        .map((id) => `same ${id}`)
        .sort(),
    );
  });

  await t.test("keeps the focus on a run while another is submitted", async () => {
    await open("runs");
    await page.locator(`#runs a[href$="${ids.at(-1)}"]`).focus();
    await sees("#runs", await box.submit("Ünï", ["-s", "1"], "end"));
    await page.keyboard.press("Enter");
    await sees("#run code", ids.at(-1) ?? "");
  });

  await t.test("searches in any letter case, and keeps its page", async () => {
    await open("runs?search=üNÏ");
    await lists("#runs a", "Ünï");
    await open("runs");
    await page.getByRole("button", { name: "Next" }).click();
    await page.reload();
    await sees(".pager", "Page 2");
    await sees("#runs", ids[50]);
  });

  await t.test("gives a phone dates and reasons, and no long name widens it", async () => {
    await page.setViewportSize({ width: 375, height: 700 });
    await open("runs?state=failed");
    await sees("#runs .narrow:visible", /\d:\d\d.* · .*exited with status 3/);
    for (const view of ["runs?state=failed", `runs/${failed}`, `runs/${failed}/log`, "pool"]) {
      await open(view);
      await page.locator("main table").first().waitFor();
      assert.ok(
        await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
        view,
      );
    }
  });

  await t.test("offers no GPU of a worker that has stopped", async () => {
    box.write("cues/end", "");
    await eventually(async () => (await box.get("status")).runs_under_way === 0);
    await workers[3].stop();
    await lists(".worker:has(.stopped) .slot > small", "unavailable unavailable unavailable");
  });

  await t.test("is not live while offline", async () => {
    await page.context().setOffline(true);
    await sees("#connection", "Offline");
    await page.context().setOffline(false);
    await sees("#connection", "Live");
  });
});
