import assert from "node:assert/strict";
import { test } from "node:test";

import { openPage, skip } from "./browser.js";
import { Sandbox } from "./sandbox.js";

const LOG_SCORE = `
lead=0; [ "$SEEDBED_VARIANT" = v=a ] || lead=50
echo "{\\"score\\": $((SEEDBED_SEED + lead))}" > "$SEEDBED_DIR/metrics.jsonl"`;

test("the dashboard gives a stopping rule's verdict, and no p value", { skip }, async (t) => {
  const box = new Sandbox(t);
  await box.startCoordinator();
  box.write("cues/score", LOG_SCORE);
  const rule = ["--until-decided", "--max-seeds", "30", "--reduce", "mean-last:3"];
  const flags = ["--vary", "v=a,b", "--monitor-key", "score", "--num-gpus", "0", ...rule];
  await box.submit("clear", flags, "score");

  const { page, errors } = await openPage(t, await box.seedbed("dashboard", "--link"));
  /** @param {string} selector @param {string} text */
  const sees = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
  await page.getByRole("link", { name: "clear", exact: true }).click();
  await sees("#stopping", "adds seeds until it can tell how the variants compare on score");
  await box.startWorker();
  await sees("#stopping", "v=b against v=a on score: better, with a difference of +50");
  await sees("#stopping", "12 of at most 60 seeds, which saved 80% of the compute");
  await sees("#results td", "better");
  assert.doesNotMatch(await page.locator("#results").innerText(), /Holm|p = /i);
  assert.deepEqual(errors, []);
});
