// A run's seeds: their state, progress and attempts.

import { choose, chosen, onChoice } from "../address.js";
import { chip } from "../controls.js";
import { h, onPress, patch } from "../dom.js";
import { figure, finestOf } from "../numbers.js";
import { get, poll } from "./api.js";
import * as parts from "./parts.js";
import { STATES, attemptPlace, attemptTime, isLive, taskLabel } from "./words.js";

/** @import {Tab} from "./run.js" */
/** @import {Run, SeedNow, Series, Task} from "./types.js" */

// Of many seeds, two are always close by chance.
const FINEST_SHARE = 1e-5;

/** @param {Task} task @param {SeedNow | undefined} now */
function progress(task, now) {
  if (task.state === "pending") return task.waiting_for && `waiting for ${task.waiting_for}`;
  const reason = task.state !== "succeeded" && task.attempts.at(-1)?.reason;
  if (task.state !== "running" || reason || !now?.progress) return reason;
  const { label, percent, count, time_left } = now.progress;
  return h(
    "span",
    { class: "progress" },
    parts.bar(`${label} ${count}`, [{ kind: "running", share: percent / 100 }]),
    `${percent}%`,
    time_left && h("span", { class: "wide" }, `${time_left} left`),
  );
}

/** A seed that has met NaN is no plain success. @param {Task} task @param {SeedNow | undefined} now */
function stateOf({ state }, now) {
  const [key, step] = Object.entries(now?.not_finite ?? {})[0] ?? [];
  if (step === undefined) return parts.badge(state);
  const what = h("small", {}, `${key} NaN or infinite at step ${step.toLocaleString("en")}`);
  return [h("span", { class: `badge ${state} diverged` }, state), what];
}

/** @param {Run} run @param {Series | undefined} series */
function seedTable(run, series) {
  const key = series?.keys[0] ?? "";
  const seeds = new Map(series?.seeds.map((seed) => [seed.task, seed]));
  const finest = finestOf([...seeds.values()].map(({ latest }) => ({ mean: latest[key] ?? null })));
  const rows = run.tasks.map((task) => {
    const now = seeds.get(task.id);
    const attempt = task.state !== "pending" && task.attempts.at(-1);
    return [
      h("a", { href: parts.taskAddress(run.id, task.id) }, taskLabel(task)),
      task.kind === "monitor" ? h("small", {}, "monitor") : task.seed,
      stateOf(task, now),
      progress(task, now),
      now?.step?.toLocaleString("en"),
      now &&
        Object.hasOwn(now.latest, key) &&
        (now.latest[key] === null
          ? "NaN"
          : figure(now.latest[key], Math.max(finest, FINEST_SHARE * Math.abs(now.latest[key])))),
      attempt && attemptPlace(attempt),
      task.attempts.length > 1 && task.attempts.length,
      attempt && attemptTime(attempt),
    ];
  });
  return parts.table(
    [
      ["Task", "name"],
      ["Seed", "number wide"],
      ["State", "state"],
      ["Progress", "prose"],
      ["Step", "number wide"],
      [key, "number"],
      ["Worker", "wide"],
      ["Attempts", "number"],
      ["Time", "number wide"],
    ],
    rows,
    run.tasks.map(({ id }) => id),
  );
}

/** @param {Run} run @param {string} picked */
function stateChips({ counts }, picked) {
  const states = STATES.filter((state) => counts[state] > 0 || state === picked);
  if (states.length < 2 && !picked) return [];
  return [
    chip("", !picked, "all"),
    ...states.map((state) => chip(state, state === picked, `${counts[state]} ${state}`)),
  ];
}

/** @param {Tab} tab */
export function showSeeds({ route, signal }) {
  const state = () => chosen().get("state") ?? "";
  /** @type {Run | undefined} */
  let page;
  /** @type {Series | undefined} */
  let series;
  const chips = h("div", { class: "chips", role: "group", "aria-label": "State" });
  const problem = parts.problemLine();
  const list = h("div", {}, parts.loading());

  const draw = () => {
    if (!page) return;
    patch(chips, stateChips(page, state()));
    const rows =
      page.tasks.length > 0 ? seedTable(page, series) : parts.empty(`None is ${state()}`);
    patch(list, rows, parts.pager(page.next_page_token ?? ""));
  };
  const refresh = poll(signal, problem, async (signal) => {
    const asked = { state: state(), page_size: 50, page_token: parts.pageToken() };
    page = /** @type {Run} */ (await get(route, asked, signal));
    draw();
    return isLive(page) ? 1000 : 5000;
  });
  onChoice(["state", "page"], signal, refresh);
  // The links to logs carry every choice.
  onChoice([], signal, () => {
    list.querySelectorAll("a").forEach((link, row) => {
      if (page) link.href = parts.taskAddress(page.id, page.tasks[row].id);
    });
  });
  onPress(chips, (state) => choose({ state, page: [] }));
  onPress(list, parts.turnPage);

  const toolbar = h("div", { class: "toolbar" }, h("h2", {}, "Seeds"), chips);
  /** @param {Series} fresh */
  const useSeries = (fresh) => {
    series = fresh;
    draw();
  };
  return { section: h("section", { id: "seeds" }, toolbar, problem, list), useSeries };
}
