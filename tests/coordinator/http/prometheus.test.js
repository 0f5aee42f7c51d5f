import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { resolve } from "node:path";
import { test } from "node:test";

import { Sandbox, eventually, installed } from "../../web/sandbox.js";

const skip = !(installed("promtool") && installed("prometheus")) && "Prometheus is missing";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return port;
}

test("Prometheus", { skip }, async (t) => {
  const box = new Sandbox(t);
  await box.startCoordinator("--http-tls");
  await box.startWorker();
  await box.seedbed("wait", await box.submit("run", ["--seeds", "1-3"], "nothing"));

  await t.test("fires each alert for its own trouble alone", async () => {
    await box.output(
      "promtool",
      "test",
      "rules",
      resolve("tests/coordinator/http/alerts_test.yml"),
    );
  });

  await t.test("scrapes a coordinator with the config in deploy/", async () => {
    const config = readFileSync("deploy/prometheus/prometheus.yml", "utf8")
      .replace(/targets: .*/, `targets: ["${new URL(box.url).host}"]`)
      .replace(/# (scheme|tls_config):/g, "$1:")
      .replaceAll("15s", "1s");
    assert.ok(config.includes(new URL(box.url).host));
    box.write("home/prometheus.yml", config);
    box.write("home/alerts.yml", readFileSync("deploy/prometheus/alerts.yml"));
    await box.output("promtool", "check", "config", "home/prometheus.yml");

    const address = `127.0.0.1:${await freePort()}`;
    const flags = [`--web.listen-address=${address}`, `--storage.tsdb.path=${box.path("tsdb")}`];
    const server = box.startProgram("prometheus", "--config.file=home/prometheus.yml", ...flags);
    await eventually(() => /ready to receive/.test(server.err));
    const query = 'seedbed_attempts_total{outcome="succeeded"}';
    const [sample] = await eventually(async () => {
      const { data } = await (await fetch(`http://${address}/api/v1/query?query=${query}`)).json();
      return data.result.length > 0 && data.result;
    });
    assert.equal(sample.value[1], "3");
  });

  await t.test("finds nothing to fault in the metrics", async () => {
    const plain = new Sandbox(t);
    await plain.startCoordinator();
    const metrics = await (await plain.fetch("/metrics")).text();
    box.write("metrics.txt", metrics);
    assert.equal(await box.output("sh", "-c", "promtool check metrics < metrics.txt 2>&1"), "");
    for (const [name] of box.read("home/alerts.yml").matchAll(/seedbed_\w+/g)) {
      assert.ok(metrics.includes(`# TYPE ${name} `), `an alert uses ${name}`);
    }
  });
});
