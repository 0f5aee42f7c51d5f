// The frame around the pages: addresses, signing in, and the state of the connection.

import { serveAccountButtons, followLink, signInForm } from "./account.js";
import { connection, news, stayConnected } from "./api.js";
import { showPool } from "./pool.js";
import { showRun } from "./run.js";
import { showRuns } from "./runs.js";

const element = (/** @type {string} */ selector) =>
  /** @type {HTMLElement} */ (document.querySelector(selector));

const root = element("main");
let visit = new AbortController();
let signInShown = false;

function showPage() {
  visit.abort();
  visit = new AbortController();
  const focused = document.activeElement?.closest("main nav a")?.textContent;
  root.replaceChildren();
  signInShown = connection.state === "signed-out";
  if (signInShown) {
    document.title = "Sign in · seedbed";
    return root.append(signInForm());
  }

  const [address] = location.hash.split("?");
  const [, page, ...path] = address.split("/").filter(Boolean);
  const show = page === "pool" ? showPool : path.length > 0 ? showRun : showRuns;
  for (const link of document.querySelectorAll("#top nav a")) {
    const here = link.getAttribute("href") === (page === "pool" ? "#/pool" : "#/runs");
    link.setAttribute("aria-current", here ? "page" : "false");
  }
  show({ root, path, signal: visit.signal });
  // The keyboard stays on a tab that it has chosen, and otherwise starts at the page's top.
  const tab = [...root.querySelectorAll("nav a")].find((a) => a.textContent === focused);
  (tab instanceof HTMLElement ? tab : root).focus({ preventScroll: true });
}

function showConnection() {
  const { state, problem } = connection;
  // The server answers, but cannot reach the coordinator.
  const stale = state === "live" && problem !== "";
  document.body.dataset.connection = stale ? "disconnected" : state;
  const words = {
    connecting: "Connecting",
    live: stale ? "Offline" : "Live",
    disconnected: "Offline",
    "signed-out": "",
  };
  const banner =
    state === "disconnected"
      ? "The server is not answering, so this page may be out of date. Trying again."
      : problem;
  // A screen reader speaks each time that these are written.
  for (const [selector, text] of [
    ["#connection", words[state]],
    ["#banner", banner],
  ]) {
    if (element(selector).textContent !== text) element(selector).textContent = text;
  }
}

await followLink();
stayConnected();
serveAccountButtons(element("#account"));
showConnection();
showPage();
news.addEventListener("change", () => {
  showConnection();
  if (signInShown !== (connection.state === "signed-out")) showPage();
});
addEventListener("hashchange", () => followLink().then(showPage));
