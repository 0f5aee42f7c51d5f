// One task's output. It follows the file's end, or shows the part before `end` in the address.

import { choose, chosen, onChoice } from "../address.js";
import { chip, menu } from "../controls.js";
import { h, onPress, patch } from "../dom.js";
import { get, messageOf, poll } from "./api.js";
import { marksIn, nodeOf, taskDetails } from "./attempts.js";
import { badge, problemLine } from "./parts.js";
import { Screen } from "./screen.js";
import { bytes, isLive, seedCount, taskLabel } from "./words.js";

/** @import {Log} from "./attempts.js" */
/** @import {Tab} from "./run.js" */
/** @import {Excerpt, Run, Task} from "./types.js" */

const WINDOW_BYTES = 128 * 1024;
// Further behind than this, a follower skips to the end.
const MOST_LAG_BYTES = 8 * WINDOW_BYTES;
// A window loses its first, broken line, so its neighbour has that again.
const OVERLAP_BYTES = 8 * 1024;
const LEAST_LIMIT = 4;
const MOST_LIMIT = 4 * 1024 * 1024;
const MOST_CHOICES = 1000;

/** The first tasks, and the first that failed. @param {string} route @param {AbortSignal} signal */
async function tasksToOffer(route, signal) {
  /** @param {string} state @returns {Promise<Task[]>} */
  const page = async (state) =>
    (await get(route, { state, page_size: MOST_CHOICES }, signal)).tasks;
  const [first, failed] = await Promise.all([page(""), page("failed")]);
  const tasks = new Map([...first, ...failed].map((task) => [task.id, task]));
  return { tasks, likely: (failed.find(({ kind }) => kind === "train") ?? first[0]).id };
}

/** @param {Run} run @param {Task[]} tasks @param {Task} task @param {Log} log */
function logMenus(run, tasks, task, { stream, node }) {
  /** @type {[string, string][]} */
  const options = tasks.map((it) => {
    const facts = [it.kind === "train" && `seed ${it.seed}`, it.state === "failed" && "failed"];
    const about = facts.filter(Boolean).join(", ");
    return [String(it.id), taskLabel(it) + (about && ` (${about})`)];
  });
  const unlisted = seedCount(run) - tasks.filter(({ kind }) => kind === "train").length;
  const workers = task.attempts.at(-1)?.workers ?? [];
  /** @type {[string, string][]} */
  const nodes = workers.map((worker, rank) => [String(rank), `${rank}: ${worker}`]);
  const streams = ["stdout", "stderr"].map((name) => chip(name, name === stream, name));
  return [
    menu("Task", "task", options, String(task.id)),
    badge(task.state),
    nodes.length > 1 && menu("Node", "node", nodes, String(node)),
    h("div", { class: "chips", role: "group", "aria-label": "Stream" }, streams),
    unlisted > 0 && h("small", {}, `${unlisted} more seeds are listed under Overview.`),
  ];
}

/** @param {Excerpt} part The last that was read. @param {number} start Of what is on show. */
function logFooter({ path, exists, size, next_offset }, start) {
  /** @param {string} label @param {number | string} value @param {boolean} useful */
  const button = (label, value, useful) =>
    h(
      "button",
      { class: "chip", value, disabled: !useful, "data-key": label, "data-subject": label },
      label,
    );
  const later = next_offset + WINDOW_BYTES - OVERLAP_BYTES;
  const omitted = [
    start > 0 && `${bytes(start)} before this`,
    size > next_offset + LEAST_LIMIT && `${bytes(size - next_offset)} after this`,
  ];
  const facts = [exists && bytes(size), ...omitted].filter(Boolean);
  return [
    h("p", { class: "note" }, h("code", {}, path), facts.map((fact) => ` · ${fact}`).join("")),
    h(
      "div",
      { class: "chips" },
      button("Start", WINDOW_BYTES, start > 0),
      button("Earlier", start + OVERLAP_BYTES, start > 0),
      button("Later", later < size ? later : "", Boolean(omitted[1])),
      button("Follow", "", Boolean(omitted[1]) || chosen().has("end")),
      button("Download", "download", size > 0),
    ),
  ];
}

/** @param {string} route @param {Log} log @param {Excerpt} file @param {AbortSignal} signal */
async function download(route, log, { path, size }, signal) {
  const pieces = [];
  for (let offset = 0; offset < size;) {
    /** @type {Excerpt} */
    const part = await get(route, { ...log, offset, limit: MOST_LIMIT }, signal);
    if (part.next_offset <= offset) break;
    pieces.push(new Blob([part.text]));
    offset = part.next_offset;
  }
  const href = URL.createObjectURL(new Blob(pieces, { type: "text/plain" }));
  h("a", { href, download: path.split("/").pop() }).click();
  URL.revokeObjectURL(href);
}

/** Reads one log onto a screen. */
class LogReader {
  /** @type {Excerpt | undefined} The last that was read. */
  part;
  /** @type {Set<number>} The attempts whose marks have been passed. */
  marked = new Set();

  /** @param {string} route @param {Log} log @param {number} end @param {Screen} screen */
  constructor(route, log, end, screen) {
    this.route = route;
    this.log = log;
    this.end = end;
    this.screen = screen;
  }

  /** @param {number} offset @param {number} limit @param {AbortSignal} signal @returns {Promise<Excerpt>} */
  fetch = (offset, limit, signal) =>
    get(this.route, { ...this.log, offset, limit: Math.max(limit, LEAST_LIMIT) }, signal);

  /** Reads on, and returns whether there is more. @param {Task} task @param {AbortSignal} signal */
  async advance(task, signal) {
    const { screen } = this;
    const known = await this.fetch(-LEAST_LIMIT, LEAST_LIMIT, signal);
    const end = Math.min(this.end, known.size);
    const marks = marksIn(task, this.log).filter(({ offset }) => offset < end);
    let offset = this.part?.next_offset ?? NaN;
    // Nothing moves under somebody who is reading.
    if (this.part && screen.scrolledUp) {
      this.part = { ...known, next_offset: offset };
      return false;
    }
    const missedMark = marks.some((mark) => mark.offset < offset && !this.marked.has(mark.number));
    const anew = !(offset <= known.size && end - offset <= MOST_LAG_BYTES) || missedMark;
    if (anew) offset = Math.max(end - WINDOW_BYTES, 0);
    const until = marks.find((mark) => mark.offset > offset)?.offset ?? end;
    const idle = { ...known, text: "", offset, next_offset: offset };
    const wanted = Math.min(until - offset, WINDOW_BYTES);
    const part = wanted > 0 ? await this.fetch(offset, wanted, signal) : idle;
    if (!anew && screen.scrolledUp) return false;
    if (anew) {
      screen.clear();
      this.marked = new Set(marks.filter((it) => it.offset < offset).map(({ number }) => number));
    }
    for (const { number } of marks.filter((it) => it.offset <= offset)) {
      if (!this.marked.has(number)) screen.mark(`attempt ${number}`, offset);
      this.marked.add(number);
    }
    const cutLine = anew && offset > 0 ? /^[^\r\n]{0,4096}[\r\n](?=.)/s : /^/;
    if (anew || part.text) screen.write(part.text.replace(cutLine, ""), offset);
    this.part = part;
    return part.text !== "" && part.next_offset < end;
  }
}

/** @param {Tab} tab */
export function showLog({ root, route, run, signal }) {
  /** @type {Awaited<ReturnType<typeof tasksToOffer>> | undefined} */
  let offered;
  /** @type {LogReader | undefined} */
  let reader;
  // For somebody who is reading forwards.
  let fromTop = false;
  const screen = new Screen();
  const problem = problemLine();
  const menus = h("div", { class: "toolbar" });
  const footer = h("div", { class: "toolbar footer" });
  const about = h("div", { id: "task" });
  root.append(menus, problem, screen.element, footer, about);

  /** @param {Task} task @param {AbortSignal} signal */
  async function openLog(task, signal) {
    const address = `${route}/tasks/${task.id}/log`;
    const node = Number(chosen().get("node") ?? nodeOf(task.attempts.at(-1)));
    /** @param {string} stream */
    const used = async (stream) =>
      (await get(address, { stream, node, limit: 4 }, signal)).size > 0;
    // Python's tracebacks and its logging go to stderr.
    const troubled = task.attempts.some(({ outcome }) => outcome === "failed");
    const likely = async () =>
      (troubled || !(await used("stdout"))) && (await used("stderr")) ? "stderr" : "stdout";
    const stream = chosen().get("stream") ?? (await likely());
    const end = Number(chosen().get("end")) || Infinity;
    return new LogReader(address, { stream, node }, end, screen);
  }

  const refresh = poll(signal, problem, async (signal) => {
    offered ??= await tasksToOffer(route, signal);
    /** @type {Task} */
    const task = await get(`${route}/tasks/${chosen().get("task") ?? offered.likely}`, {}, signal);
    offered.tasks.set(task.id, task);
    reader ??= await openLog(task, signal);
    const { log } = reader;
    patch(menus, logMenus(run(), [...offered.tasks.values()], task, log));
    patch(about, taskDetails(task, log));
    const more = await reader.advance(task, signal);
    if (!reader.part) return 0;
    const missing = task.attempts.length > 0 ? "The file is not there." : "It has not started.";
    const { exists, size } = reader.part;
    screen.element.dataset.empty = !exists
      ? missing
      : size === 0
        ? `Nothing on ${log.stream}.`
        : "";
    patch(footer, logFooter(reader.part, screen.start));
    if (fromTop && !more) [screen.element.scrollTop, fromTop] = [0, false];
    return more ? 50 : isLive(task) ? 700 : 3000;
  });

  const restart = () => {
    reader = undefined;
    refresh();
  };
  onChoice(["task", "stream", "node", "end"], signal, restart);
  menus.addEventListener("change", ({ target }) => {
    if (!(target instanceof HTMLSelectElement)) return;
    choose({ node: "", end: "", [target.name]: target.value });
  });
  onPress(menus, (stream) => choose({ stream, end: "" }));
  onPress(about, (end) => choose({ end }));
  onPress(footer, (value, label) => {
    if (value === "download" && reader?.part) {
      const failed = (/** @type {unknown} */ error) => (problem.textContent = messageOf(error));
      return void download(reader.route, reader.log, reader.part, signal).catch(failed);
    }
    fromTop = label === "Start" || label === "Later";
    choose({ end: value });
    restart();
  });
}
