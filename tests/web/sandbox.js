// A folder in which a test runs the real program, with a SEEDBED_HOME of its own.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { seedbed } from "./browser.js";

/**
 * The first value of `probe` that is not false or empty, within two minutes.
 * @template T
 * @param {() => T | Promise<T>} probe
 */
export async function eventually(probe) {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await sleep(50)) {
    const value = await probe();
    if (value) return /** @type {Exclude<NonNullable<T>, false>} */ (value);
  }
  throw new Error(`this never held: ${probe}`);
}

/** Whether that program is on PATH. @param {string} name */
export const installed = (name) =>
  (process.env.PATH ?? "").split(":").some((dir) => fs.existsSync(join(dir, name)));

// A trainer that runs each file `cues/NAME` as it appears, in the order given.
const PUPPET = `#!/bin/sh
for cue; do
  until [ -e "cues/$cue" ]; do [ -d cues ] || exit 1; sleep 0.1; done
  . "./cues/$cue"
done
`;

const NVIDIA_SMI = `#!/bin/sh
case $1 in --query-gpu=*)
  echo "0, GPU-aaaa$MOCK_HOST, 1000, 250, 750, 90, Default, [N/A], Mock H1"
  echo "1, GPU-bbbb$MOCK_HOST, 1000, 1000, 0, 0, Default, [N/A], Mock H1"
esac
`;

export class Sandbox {
  root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "seedbed-test-")));
  /** @type {ReturnType<Sandbox["spawn"]>[]} */
  started = [];
  /** The server that `get` asks, and the token that it sends. */
  url = "";
  token = "";

  /** @param {import("node:test").TestContext} test */
  constructor(test) {
    const foreign = /^(SEEDBED_|SLURM|CUDA_|SSH_|GIT_)|_proxy$/i;
    this.env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !foreign.test(name))),
      SEEDBED_HOME: this.path("home"),
      SEEDBED_LOCK_DIR: this.root,
      PATH: `${this.path("bin")}:${process.env.PATH}`,
    };
    this.write("bin/puppet", PUPPET);
    this.write("bin/nvidia-smi", NVIDIA_SMI);
    this.write("cues/nothing", "");
    test.after(async () => {
      fs.rmSync(this.path("cues"), { recursive: true });
      for (const process of this.started.reverse()) await process.stop();
      fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 20 });
    });
  }

  /** @param {string} name */
  path = (name) => join(this.root, name);
  /** @param {string} name */
  read = (name) => fs.readFileSync(this.path(name), "utf8");

  /** @param {string} name @param {string | Buffer} content */
  write(name, content) {
    fs.mkdirSync(dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path("draft"), content, { mode: 0o755 });
    fs.renameSync(this.path("draft"), this.path(name));
  }

  /** Starts any program, which lives no longer than the test. @param {string[]} words */
  spawn([program, ...args]) {
    const child = spawn(program, args, { cwd: this.root, env: this.env });
    const process = {
      child,
      out: "",
      err: "",
      /** @type {Promise<number | null>} */
      status: once(child, "close").then(([code]) => code),
      stop() {
        child.kill();
        return this.status;
      },
    };
    child.stdout.setEncoding("utf8").on("data", (text) => (process.out += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (process.err += text));
    return process;
  }

  /** @param {string[]} words */
  startProgram(...words) {
    const process = this.spawn(words);
    this.started.push(process);
    return process;
  }

  /** @param {string[]} args */
  start = (...args) => this.startProgram(seedbed, ...args);

  /** The output of a program that must succeed. @param {string[]} words */
  async output(...words) {
    const process = this.startProgram(...words);
    assert.equal(await process.status, 0, process.out + process.err);
    return process.out.trim();
  }

  /** @param {string[]} args */
  seedbed = (...args) => this.output(seedbed, ...args);

  /**
   * Submits a run of puppets in `runs/NAME`, and returns its id.
   * @param {string} name @param {string[]} flags @param {string[]} cues
   */
  submit(name, flags, ...cues) {
    const usual = ["--name", name, "--run-dir", `runs/${name}`, "--num-cpus", "1", "--no-monitor"];
    return this.seedbed("run", "--detach", ...usual, ...flags, "--", "puppet", ...cues);
  }

  /** @param {string[]} flags */
  async startCoordinator(...flags) {
    const anyPorts = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"];
    const coordinator = this.start("coordinator", ...anyPorts, ...flags);
    const last = flags.includes("off") ? /is listening at/ : /the dashboard is at.*\n/;
    await eventually(() => last.test(coordinator.err) || coordinator.child.exitCode);
    assert.equal(coordinator.child.exitCode, null, coordinator.err);
    this.access = JSON.parse(this.read("home/access.json"));
    this.url = this.access.http_url;
    this.token = this.read("home/read.token").trim();
    return coordinator;
  }

  /** With four CPUs and two mock GPUs. @param {string} name */
  async startWorker(name = "node1") {
    const size = ["--cpus", "4", "--gpus", "2", "--work-dir", this.path(`worker-${name}`)];
    // Each has cards of its own, and so its own locks.
    const host = `MOCK_HOST=${Buffer.from(name).toString("hex")}`;
    const worker = this.startProgram("env", host, seedbed, "worker", "--name", name, ...size);
    const isReady = (/** @type {any} */ it) => it.name === name && it.state === "ready";
    await eventually(async () =>
      JSON.parse(await this.seedbed("status", "--json")).workers.some(isReady),
    );
    return worker;
  }

  /** Starts `seedbed dashboard`, and returns it with its link. @param {string[]} runs */
  async startDashboard(...runs) {
    const dashboard = this.start("dashboard", "--http", "127.0.0.1:0", ...runs);
    await eventually(() => dashboard.out.endsWith("\n") || dashboard.child.exitCode);
    assert.equal(dashboard.child.exitCode, null, dashboard.err);
    this.url = new URL(dashboard.out).origin;
    return { dashboard, link: dashboard.out.trim() };
  }

  /** Posts a link's code. @param {string} link */
  redeem(link) {
    const body = JSON.stringify({ code: link.split("#code=")[1] });
    return fetch(`${this.url}/api/v1/session`, { method: "POST", body });
  }

  /** @param {string} path */
  fetch = (path) => fetch(this.url + path, { headers: { Authorization: `Bearer ${this.token}` } });

  /** @param {string} route After /api/v1/. @returns {Promise<any>} */
  async get(route, status = 200) {
    const response = await this.fetch(`/api/v1/${route}`);
    const text = await response.text();
    assert.equal(response.status, status, `${route}: ${text}`);
    return JSON.parse(text);
  }
}
