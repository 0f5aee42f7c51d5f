import assert from "node:assert/strict";
import { appendFileSync, readFileSync, renameSync } from "node:fs";
import { test } from "node:test";

import { skip } from "./browser.js";
import { Sandbox } from "./sandbox.js";
import { finishedRun, openDashboard } from "./sweeps.js";

test("a task's log", { skip }, async (t) => {
  const box = new Sandbox(t);
  await box.startCoordinator();
  await box.startWorker();
  const { page, open, sees, texts } = await openDashboard(t, box);
  const screen = page.locator(".screen");
  /** @param {string} name */
  const press = (name) => page.getByRole("button", { name }).click();

  await t.test("opens on the stderr of the seed that failed, however late", async () => {
    const cue = 'echo fine; [ "$SEEDBED_SEED" != 230 ] || { echo boom >&2; exit 1; }';
    await open(`runs/${await finishedRun(box, "many", cue, "--seeds", "1-250")}/log`);
    await sees(".screen", "boom");
    assert.deepEqual(await texts("option:checked"), ["train_229 (seed 230, failed)"]);
    assert.equal(await page.locator("option").count(), 250);
  });

  await t.test("leads back to an earlier attempt, marks each, and downloads", async () => {
    const cue = `if mkdir "$SEEDBED_DIR/tried"; then echo Traceback >&2; exit 1; fi
      seq 60000 >&2`;
    await open(`runs/${await finishedRun(box, "retry", cue, "-s", "1", "--max-retries", "1")}/log`);
    await sees(".screen", "60000");
    await sees(".footer", /KiB before this/);
    assert.doesNotMatch((await screen.textContent()) ?? "", /Traceback/);
    await press("Show the end of attempt 1");
    await sees(".screen", /^Traceback\n$/);
    await press("Later");
    await sees(".screen", /^Traceback\nattempt 2mkdir.*\n1\n2\n/);
    await page.waitForFunction(() => document.querySelector(".screen")?.scrollTop === 0);
    await press("Follow");
    await sees(".screen", "60000");

    const [download] = await Promise.all([page.waitForEvent("download"), press("Download")]);
    assert.equal(download.suggestedFilename(), "train_0.stderr.txt");
    const whole = box.read("runs/retry/logs/train_0.stderr.txt");
    assert.equal(readFileSync(await download.path(), "utf8"), whole);
  });

  await t.test("stays still under somebody who has scrolled up", async () => {
    await screen.evaluate((element) => (element.scrollTop = 100));
    const before = await screen.textContent();
    appendFileSync(box.path("runs/retry/logs/train_0.stderr.txt"), "more\n".repeat(500_000));
    await sees(".footer", "2.4 MiB after this");
    assert.equal(await screen.evaluate((element) => element.scrollTop), 100);
    assert.equal(await screen.textContent(), before);
    await press("Follow");
    await sees(".screen", /more\n$/);
  });

  await t.test("says that a moved file is not there", async () => {
    renameSync(box.path("runs/retry"), box.path("runs/moved"));
    await page.locator('.screen[data-empty="The file is not there."]').waitFor();
    await page.getByRole("link", { name: "Overview" }).click();
    await sees("#results .callout", "is no longer in");
  });

  await t.test("opens on the node that failed, and offers the others", async () => {
    await box.startWorker("node2");
    const script =
      "[ {node_rank} = 0 ] || { echo rank one >&2; exit 3; }; echo zero >&2; sleep 600";
    const flags = ["--detach", "-s", "1", "--nodes", "2", "--num-gpus", "0"];
    const id = await box.seedbed("run", ...flags, "--", "sh", "-c", script);
    await box.start("wait", id).status;
    await open(`runs/${id}/log`);
    await sees(".screen", "rank one");
    await page.getByLabel("Node").selectOption("0");
    await sees(".screen", "zero");
  });
});
