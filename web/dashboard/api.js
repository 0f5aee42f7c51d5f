// Talking to the server. Addresses are relative, so that a proxy may serve it under any path.

/** @import {Status} from "./types.js" */

// Not a cookie, which would also go to other users' servers on other ports of the host.
const TOKEN = "seedbed-token";
// The server says something every five seconds.
const SILENCE_MS = 12_000;

/** Tells of changes to `connection`, as "change" events. */
export const news = new EventTarget();

export const connection = {
  /** @type {"connecting" | "live" | "disconnected" | "signed-out"} */
  state: "connecting",
  /** @type {Status | undefined} The last that was heard. */
  status: undefined,
  problem: "",
};

/** Ends the stream of events, after which it is opened again if it can be. */
let stream = new AbortController();

/** @param {Partial<typeof connection>} change */
function announce(change) {
  Object.assign(connection, { problem: "" }, change);
  news.dispatchEvent(new Event("change"));
}

export class Unreachable extends Error {}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {Response} response */
async function expectOk(response) {
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? `the server answered ${response.status}`);
}

/** @param {string} route @param {AbortSignal} signal */
async function request(route, signal) {
  const token = localStorage.getItem(TOKEN);
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`api/v1/${route}`, { headers, signal }).catch((cause) => {
    throw signal.aborted ? cause : new Unreachable("the server is not answering", { cause });
  });
  // Another tab may have signed in meanwhile.
  if (response.status === 401 && token === localStorage.getItem(TOKEN)) {
    localStorage.removeItem(TOKEN);
    announce({ state: "signed-out", problem: "The server does not accept this token." });
  }
  return expectOk(response);
}

/**
 * @param {string} route
 * @param {Record<string, string | number | string[]>} parameters
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export async function get(route, parameters, signal) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values].flat()) if (value !== "") query.append(name, String(value));
  }
  const answer = await (await request(`${route}?${query}`, signal)).json();
  signal.throwIfAborted();
  return answer;
}

/** @param {string} token */
export function useToken(token) {
  localStorage.setItem(TOKEN, token);
  announce({ state: "connecting" });
}

/** In every tab of this browser, and in no other browser. */
export function signOut() {
  localStorage.removeItem(TOKEN);
  announce({ state: "signed-out", status: undefined });
  stream.abort();
}

/** Signs in with a link's code, unless this browser is signed in already. @param {string} code */
export async function useCode(code) {
  try {
    const options = { method: "POST", body: JSON.stringify({ code }) };
    useToken((await (await expectOk(await fetch("api/v1/session", options))).json()).token);
  } catch (error) {
    if (localStorage.getItem(TOKEN)) return;
    announce({ state: "signed-out", problem: `Not signed in: ${messageOf(error)}.` });
  }
}

/**
 * Resolves after `ms`, or sooner on an event of that type.
 * @param {number} ms @param {EventTarget} target @param {string} type
 */
function pause(ms, target, type) {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      target.removeEventListener(type, done);
      resolve(undefined);
    };
    const timer = setTimeout(done, ms);
    target.addEventListener(type, done);
  });
}

/** One stream of events. EventSource will not do, as it cannot send a token. */
async function readEvents() {
  const stop = (stream = new AbortController());
  addEventListener("offline", () => stop.abort(), { signal: stop.signal });
  // A browser has only six connections to a server, so a hidden tab gives up its own.
  document.addEventListener("visibilitychange", () => stop.abort(), { signal: stop.signal });
  let watchdog = setTimeout(() => stop.abort(), SILENCE_MS);
  try {
    const { body } = await request("events", stop.signal);
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let text = "", part; (part = await reader?.read())?.value;) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => stop.abort(), SILENCE_MS);
      const events = (text + part.value).split("\n\n");
      text = events.pop() ?? "";
      for (const event of events) {
        const [, type, data] = /^event: (\w+)\ndata: (.*)$/s.exec(event) ?? [];
        if (type === "status") announce({ state: "live", status: JSON.parse(data) });
        if (type === "trouble") announce({ state: "live", problem: JSON.parse(data).error });
      }
    }
  } finally {
    clearTimeout(watchdog);
    stop.abort();
  }
}

/** Keeps `connection` up to date for as long as the page is open. */
export async function stayConnected() {
  const signedOut = () => connection.state === "signed-out";
  addEventListener("storage", () => {
    if (signedOut() && localStorage.getItem(TOKEN)) announce({ state: "connecting" });
    if (!signedOut() && !localStorage.getItem(TOKEN)) signOut();
  });
  for (;;) {
    if (!signedOut() && !localStorage.getItem(TOKEN)) announce({ state: "signed-out" });
    if (signedOut()) {
      await pause(60_000, news, "change");
    } else if (document.hidden) {
      announce({ state: "connecting" });
      await pause(60_000, document, "visibilitychange");
    } else {
      await readEvents().catch(() => {});
      if (document.hidden || signedOut()) continue;
      announce({ state: "disconnected" });
      await pause(2000, window, "online");
    }
  }
}

/**
 * Calls `work` again and again while the page is seen and connected. Slow work is done less often.
 * @param {AbortSignal} signal Ends it.
 * @param {Element} problem Shows why `work` has failed, until it succeeds.
 * @param {(signal: AbortSignal) => Promise<number>} work Gives the milliseconds until it is due.
 * @returns {() => void} Abandons a call under way, and makes the next at once.
 */
export function poll(signal, problem, work) {
  let turn = new AbortController();
  signal.addEventListener("abort", () => turn.abort());
  (async () => {
    while (!signal.aborted) {
      turn = new AbortController();
      const began = performance.now();
      let due = 200;
      try {
        if (!document.hidden && connection.state !== "disconnected") {
          due = await work(turn.signal);
          problem.textContent = "";
        }
      } catch (error) {
        due = 3000;
        // The banner tells of a server that cannot be reached.
        if (error instanceof Unreachable) stream.abort();
        else if (!turn.signal.aborted) problem.textContent = messageOf(error);
      }
      const took = performance.now() - began;
      if (!turn.signal.aborted) await pause(due && Math.max(due, 3 * took), turn.signal, "abort");
    }
  })();
  return () => turn.abort();
}
