// The reader's choices. They live in the address alone, after `#PATH?`, so that they survive a
// reload, Back and another tab, and can be sent to a colleague.

/** @typedef {Record<string, string | number | string[]>} Choices An empty one is forgotten. */

const CHOSEN = "seedbed-chosen";

export const chosen = () => new URLSearchParams(location.hash.split("?")[1]);

/** `path`, with today's choices and then `changes`. @param {string} path @param {Choices} changes */
export function addressOf(path, changes = {}) {
  const query = chosen();
  for (const [name, values] of Object.entries(changes)) {
    query.delete(name);
    for (const value of [values].flat()) if (value !== "") query.append(name, String(value));
  }
  return (path || "#") + (String(query) && `?${query}`);
}

/** Changes choices without leaving the page. @param {Choices} changes */
export function choose(changes) {
  history.replaceState(null, "", addressOf(location.hash.split("?")[0], changes));
  dispatchEvent(new Event(CHOSEN));
}

/**
 * Calls `action` whenever `choose` has changed one of `names`, or anything if there are none.
 * @param {string[]} names @param {AbortSignal} signal @param {() => void} action
 */
export function onChoice(names, signal, action) {
  const state = () => JSON.stringify(names.map((name) => chosen().getAll(name)));
  let before = state();
  const check = () => {
    if (names.length > 0 && before === state()) return;
    before = state();
    action();
  };
  addEventListener(CHOSEN, check, { signal });
}

/** `list` with `item`, or without it if it is there. @param {string[]} list @param {string} item */
export const toggled = (list, item) =>
  list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
