import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { test } from "node:test";

import { Sandbox, eventually } from "../../web/sandbox.js";

/** @param {Sandbox} box @param {string[]} runs */
async function signIn(box, ...runs) {
  const { dashboard, link } = await box.startDashboard(...runs);
  box.token = "wrong";
  await box.get("status", 401);
  box.token = (await (await box.redeem(link)).json()).token;
  assert.ok(!(dashboard.out + dashboard.err).includes(box.token));
  return dashboard;
}

/** @param {Sandbox} box */
const listed = async (box, query = "") =>
  (await box.get(`runs?${query}`)).runs.map((/** @type {any} */ run) => `${run.name} ${run.state}`);

test("seedbed dashboard", async (t) => {
  const box = new Sandbox(t);
  const embedded = ["--local-cpus", "2", "--seeds", "1,2"];
  box.write("cues/greet", 'echo "hello $SEEDBED_SEED"');

  await t.test("follows embedded runs that start after it", async () => {
    const dashboard = await signIn(box);
    assert.deepEqual(await listed(box), []);
    const id = await box.submit("first", embedded, "greet", "end");
    await eventually(async () => (await box.get("status")).workers[0]?.holders.length === 2);
    await eventually(async () => (await box.get(`runs/${id}/tasks/1/log`)).text === "hello 2\n");
    box.write("cues/end", "");
    await eventually(async () => (await listed(box))[0] === "first succeeded");
    await box.seedbed("wait", await box.submit("second", embedded, "greet"));
    await eventually(async () => (await listed(box)).length === 2);
    assert.deepEqual(await listed(box, "search=FIR"), ["first succeeded"]);
    const { next_page_token } = await box.get("runs?page_size=1");
    assert.deepEqual(await listed(box, `page_token=${next_page_token}`), ["first succeeded"]);
    assert.equal(await dashboard.stop(), 0);
  });

  await t.test("lets a second browser in, and leaves the first signed in", async () => {
    const dashboard = await signIn(box);
    const second = await box.redeem(await box.seedbed("dashboard", "--link"));
    assert.deepEqual(await second.json(), { token: box.token });
    await box.get("status");
    await dashboard.stop();
    assert.equal(await box.start("dashboard", "--link").status, 2);
  });

  await t.test("serves only the named runs, wherever they have been moved", async () => {
    const other = (await box.seedbed("status", "last", "--json")).match(/"id": "(\w+)"/)?.[1];
    renameSync(box.path("runs/first"), box.path("archive"));
    await signIn(box, "archive");
    assert.deepEqual(await listed(box), ["first succeeded"]);
    assert.equal((await box.get("runs/last/tasks/0/log")).text, "hello 1\n");
    await box.get(`runs/${other}`, 404);
  });

  await t.test("serves a cluster's runs, and says when it cannot", async () => {
    const coordinator = await box.startCoordinator();
    await box.submit("queued", ["--seeds", "1"], "greet");
    await signIn(box);
    assert.match((await box.get("runs/last")).tasks[0].waiting_for, /worker/);
    await coordinator.stop();
    await eventually(async () => (await box.fetch("/api/v1/status")).status === 503);
    assert.match((await box.get("status", 503)).error, /access\.json/);
  });

  await t.test("refuses what is no run", async () => {
    const refused = box.start("dashboard", "--address", "local", "cues");
    assert.equal(await refused.status, 2);
    assert.match(refused.err, /'cues' is neither a run's id nor its directory/);
  });
});

test("seedbed dashboard finds every run", async (t) => {
  const box = new Sandbox(t);
  /** @param {string} name @param {string[]} flags */
  const submitMany = async (name, ...flags) => {
    const ids = [];
    for (let i = 0; i < 105; i++)
      ids.push(await box.submit(name + i, ["-s", "1", ...flags], "nothing"));
    return ids;
  };
  const embedded = await submitMany("embedded", "--local-cpus", "1", "--num-gpus", "0");
  for (const id of embedded) await box.seedbed("wait", id);
  await box.startCoordinator();
  const queued = await submitMany("queued");
  await signIn(box);
  assert.equal((await listed(box, "page_size=1000")).length, 210);
  assert.deepEqual(await listed(box, "search=embedded0"), ["embedded0 succeeded"]);
  for (const id of [embedded[0], queued[104]]) assert.equal((await box.get(`runs/${id}`)).id, id);
  assert.equal((await box.get("status")).seeds_waiting, 105);
});
