// Adds the table of variants and the charts to the HTML report, which reads well without them.

import { chosen, onChoice } from "./address.js";
import { h } from "./dom.js";
import { SweepView } from "./sweep.js";

/** @import {Report} from "./types.js" */

/** @type {Report & {keys: string[], undrawn_problems: number}} */
const page = JSON.parse(document.getElementById("data")?.textContent ?? "");
const { signal: forever } = new AbortController();
const sweepView = new SweepView(forever);

function drawPage() {
  const asked = chosen()
    .getAll("key")
    .filter((key) => page.keys.includes(key));
  const keys = asked.length > 0 ? asked : page.keys;
  const { variants } = page;
  sweepView.draw({
    allKeys: page.keys,
    keys,
    variants,
    report: page,
    scoredKeys: keys,
    curves: page,
  });
}

const undrawn = `seedbed plot draws the other ${page.undrawn_problems} problems too.`;
document
  .getElementById("sweep")
  ?.append(sweepView.element, h("p", { class: "note" }, page.undrawn_problems > 0 && undrawn));
drawPage();
onChoice(["key"], forever, drawPage);
addEventListener("hashchange", drawPage);
