import assert from "node:assert/strict";
import { test } from "node:test";

import { Sandbox, eventually, installed } from "../../web/sandbox.js";

test("grpcurl", { skip: !installed("grpcurl") && "grpcurl is missing" }, async (t) => {
  const box = new Sandbox(t);
  await box.startCoordinator();
  await box.startWorker();
  const id = await box.submit("run", ["--seeds", "1"], "end");
  Object.assign(box.env, { TOKEN: box.token });
  const tls = ["-cacert", "home/certificate.pem", "-servername", "seedbed", "-expand-headers"];
  /** @param {string} method @param {object} request */
  const call = (method, request = {}, token = "${TOKEN}") => [
    ...["grpcurl", ...tls, "-connect-timeout", "120", "-H", `authorization: Bearer ${token}`],
    ...["-d", JSON.stringify(request), box.access.address, method],
  ];
  /** @param {string} method @param {object} request */
  const ask = async (method, request = {}) =>
    JSON.parse(await box.output(...call(method, request)));

  await t.test("reads with the read token, by reflection", async () => {
    assert.equal((await ask("seedbed.v1.Runs/GetStatus")).workers[0].name, "node1");
    assert.equal((await ask("seedbed.v1.Runs/ListRuns", { search: "run" })).runs[0].id, id);
    assert.equal((await ask("seedbed.v1.Runs/GetRun", { run: "last" })).run.tasks[0].seed, "1");
    assert.equal((await ask("grpc.health.v1.Health/Check")).status, "SERVING");
  });

  await t.test("cannot cancel with it, or read without it", async () => {
    const cancel = box.startProgram(...call("seedbed.v1.Runs/Cancel", { run: id }));
    const stranger = box.startProgram(...call("seedbed.v1.Runs/GetStatus", {}, "wrong"));
    await Promise.all([cancel.status, stranger.status]);
    assert.match(cancel.err, /PermissionDenied/);
    assert.match(stranger.err, /Unauthenticated/);
  });

  await t.test("watches a run to its end", async () => {
    const watch = box.startProgram(...call("seedbed.v1.Runs/WatchRun", { run: id }));
    await eventually(() => watch.out.includes("STATE_RUNNING"));
    box.write("cues/end", "");
    assert.equal(await watch.status, 0, watch.err);
    assert.match(watch.out, /STATE_SUCCEEDED/);
  });
});
