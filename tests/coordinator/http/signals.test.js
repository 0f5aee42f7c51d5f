// What tells an operator how things stand, other than the API.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Sandbox, eventually } from "../../web/sandbox.js";

/** @param {Sandbox} box @returns {Promise<Record<string, string>>} */
async function samples(box) {
  const text = await (await box.fetch("/metrics")).text();
  return Object.fromEntries([...text.matchAll(/^seedbed_(.*) (\S+)$/gm)].map((m) => m.slice(1)));
}

/** @param {Sandbox} box @param {Record<string, number>} expected */
async function expectSamples(box, expected) {
  const now = async () => {
    const all = await samples(box);
    return Object.fromEntries(Object.keys(expected).map((name) => [name, Number(all[name])]));
  };
  const settled = async () => JSON.stringify(await now()) === JSON.stringify(expected);
  await eventually(settled).catch(async () => assert.deepEqual(await now(), expected));
}

test("a pool at work", async (t) => {
  const box = new Sandbox(t);
  let coordinator = await box.startCoordinator();
  const names = Object.keys(await samples(box));
  const watch = box.start("status", "--watch");
  await box.startWorker();
  const flags = ["--seeds", "1-3", "--max-parallel", "1", "--max-retries", "1"];
  const notice = ["--on-finish", 'cat > "$SEEDBED_RUN_DIR/notice.json"; echo sent'];
  const id = await box.submit("sweep", [...flags, ...notice], "go-{seed}");

  await t.test("has metrics of its slots and queue", () =>
    expectSamples(box, {
      'workers{state="ready"}': 1,
      'runs{state="running"}': 1,
      'tasks{state="running"}': 1,
      'tasks{state="pending"}': 2,
      tasks_awaiting_gpus: 2,
      cpus: 4,
      cpus_used: 1,
      gpus: 2,
      gpus_used: 1,
      gpus_idle: 1,
      gpu_utilization_ratio: 0.45,
      gpu_memory_used_bytes: 750 << 20,
      dispatch_latency_seconds_count: 1,
    }),
  );

  await t.test("counts each attempt once, and none again after a restart", async () => {
    box.write("cues/go-1", '[ "$SEEDBED_ATTEMPT" = 2 ]');
    await expectSamples(box, {
      'attempts_total{outcome="failed"}': 1,
      'attempts_total{outcome="succeeded"}': 1,
      queue_wait_seconds_count: 3,
      'dispatch_latency_seconds_bucket{le="+Inf"}': 3,
    });
    await coordinator.stop();
    coordinator = await box.startCoordinator();
    for (const seed of [2, 3]) box.write(`cues/go-${seed}`, "");
    await box.seedbed("wait", id);
    await expectSamples(box, {
      'attempts_total{outcome="failed"}': 0,
      'attempts_total{outcome="succeeded"}': 2,
      queue_wait_seconds_count: 1,
      'tasks{state="succeeded"}': 3,
      'runs{state="running"}': 0,
      'runs{state="succeeded"}': 1,
      tasks_awaiting_gpus: 0,
    });
    assert.deepEqual(Object.keys(await samples(box)), names);
  });

  await t.test("shows in status --watch, across that restart", () =>
    eventually(() => /sweep +succeeded[^]*node1 +ready/.test(watch.out)).then(() => {}),
  );

  await t.test("gives the record to --on-finish", () => {
    assert.equal(box.read("runs/sweep/notice.json"), box.read("runs/sweep/run.json"));
    assert.equal(box.read("runs/sweep/on_finish.txt"), "sent\n");
  });
});
