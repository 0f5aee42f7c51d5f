import assert from "node:assert/strict";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { get } from "node:https";
import { connect, createServer } from "node:net";
import { text } from "node:stream/consumers";
import { test } from "node:test";

import { Sandbox, eventually } from "../../web/sandbox.js";

/** A connection that has sent `bytes`. @param {Sandbox} box @param {string} bytes */
async function dial(box, bytes) {
  const socket = connect(Number(new URL(box.url).port), "127.0.0.1").on("error", () => {});
  await once(socket, "connect");
  socket.write(bytes);
  return socket;
}

test("rough clients", async (t) => {
  const box = new Sandbox(t);
  await box.startCoordinator();

  await t.test("that stall delay nobody, however many they are", async () => {
    const stalls = [
      "",
      "GET /api/v1/status HTTP/1.1\r\nAuth",
      "POST /api/v1/session HTTP/1.1\r\nContent-Length: 100\r\n\r\n{",
      // It reads none of the answers.
      "GET /chart.min.js HTTP/1.1\r\n\r\n".repeat(100),
    ];
    const sockets = [];
    for (let i = 0; i < 100; ++i) sockets.push(await dial(box, stalls[i % stalls.length]));
    assert.equal((await box.get("status")).total_runs, 0);
    assert.ok(sockets.every((socket) => !socket.closed));

    for (let i = 0; i < 600; ++i) sockets.push(await dial(box, ""));
    const [quietest] = sockets;
    await eventually(() => quietest.closed);
    const late = await dial(box, "GET /healthz HTTP/1.0\r\n\r\n");
    assert.match(await text(late), /^HTTP\/1.1 200 OK\r\n.*\r\n\r\nok\n$/s);
    for (const socket of sockets) socket.destroy();
  });

  await t.test("are told the limits", async () => {
    const post = "POST /api/v1/session HTTP/1.1\r\n";
    /** @type {[string, RegExp][]} */
    const cases = [
      [`GET / HTTP/1.1\r\nX: ${"x".repeat(1 << 20)}\r\n\r\n`, /^HTTP\/1.1 431 .*32768 bytes/s],
      [`${post}Content-Length: 99999999\r\n\r\n`, /^HTTP\/1.1 413 .*4096 bytes/s],
      [`${post}Transfer-Encoding: chunked\r\n\r\n${"1\r\nx\r\n".repeat(9999)}`, /^HTTP\/1.1 413 /],
      ["\x16\x03\x01 hello\r\n\r\n", /^HTTP\/1.1 400 /],
      ["GET /../home/read.token HTTP/1.0\r\n\r\n", /^HTTP\/1.1 401 /],
      ["HEAD / HTTP/1.0\r\n\r\n", /^HTTP\/1.1 200 .*Content-Length: [1-9]\d+\r\n\r\n$/s],
    ];
    for (const [request, reply] of cases) assert.match(await text(await dial(box, request)), reply);
  });
});

test("a file that hangs holds up only its own route, and not the exit", async (t) => {
  const box = new Sandbox(t);
  const coordinator = await box.startCoordinator();
  await box.startWorker();
  const hung = await box.submit("hung", ["--seeds", "1"], "nothing");
  const fine = await box.submit("fine", ["--seeds", "1"], "nothing");
  for (const id of [hung, fine]) await box.seedbed("wait", id);
  // Opening a pipe that has no writer blocks, as a dead NFS server would make it.
  rmSync(box.path("runs/hung/run.json"));
  await box.output("mkfifo", "runs/hung/run.json");

  const stuck = box.get(`runs/${hung}/report`, 504);
  for (const route of ["status", `runs/${hung}`, `runs/${hung}/plan`, `runs/${fine}/report`]) {
    await box.get(route);
  }
  assert.match((await stuck).error, /may be slow or hung/);
  assert.equal(await coordinator.stop(), 0);
});

test("the coordinator's HTTP port", async (t) => {
  const box = new Sandbox(t);
  await (await box.startCoordinator()).stop();
  const first = new URL(box.url);

  await t.test("is kept across a restart", async () => {
    await (await box.startCoordinator()).stop();
    assert.equal(box.url, first.origin);
  });

  await t.test("gives way to a colleague's server, unless it was named", async (t) => {
    const colleague = createServer().listen(Number(first.port), "127.0.0.1");
    t.after(() => colleague.close());
    await once(colleague, "listening");
    const moved = await box.startCoordinator();
    assert.notEqual(box.url, first.origin);
    await box.get("status");
    await moved.stop();
    const named = box.start("coordinator", "--listen", "127.0.0.1:0", "--http", first.host);
    assert.equal(await named.status, 2);
    assert.match(named.err, /cannot serve HTTP on 127.0.0.1:\d+: Address already in use/);
  });

  await t.test("can speak TLS", async () => {
    const coordinator = await box.startCoordinator("--http-tls");
    const trust = { ca: box.read("home/certificate.pem"), servername: "seedbed" };
    const headers = { Authorization: `Bearer ${box.token}` };
    const [response] = await once(get(`${box.url}/metrics`, { ...trust, headers }), "response");
    assert.match(await text(response), /^seedbed_gpus 0$/m);
    await assert.rejects(fetch(`${box.url.replace("https", "http")}/healthz`));
    await coordinator.stop();
  });

  await t.test("can be off", async () => {
    await box.startCoordinator("--http", "off");
    assert.equal(box.url, "");
    const link = box.start("dashboard", "--link");
    assert.equal(await link.status, 2);
    assert.match(link.err, /serves no HTTP/);
  });
});
