// Controls that the report and the dashboard share.

import { choose } from "./address.js";
import { h } from "./dom.js";

/** @import {Child} from "./dom.js" */

/** A button that stays pressed. @param {string} value @param {boolean} on @param {Child[]} label */
export const chip = (value, on, ...label) =>
  h("button", { class: "chip", value, "aria-pressed": String(on) }, ...label);

/**
 * A menu for the choice called `name`: see `keepChoices`.
 * @param {string} label
 * @param {string} name
 * @param {(string | [value: string, text: string])[]} options
 * @param {string} current It is offered even if it is none of them.
 */
export function menu(label, name, options, current) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  if (!pairs.some(([value]) => value === current)) pairs.push([current, current]);
  const items = pairs.map(([value, text]) =>
    h("option", { value, selected: value === current }, text),
  );
  const select = h("select", { name, "aria-label": label }, items);
  return h("label", { "data-key": name }, h("span", {}, label), select);
}

/** Makes each menu within `parent` change its choice in the address. @param {HTMLElement} parent */
export function keepChoices(parent) {
  parent.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLSelectElement) choose({ [target.name]: target.value });
  });
  return parent;
}
