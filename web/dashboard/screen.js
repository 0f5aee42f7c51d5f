// A program's output, as a terminal would be left showing it.

import { h, patch } from "../dom.js";

const MOST_CHARACTERS = 1024 * 1024;
// Of a progress bar that is redrawn for days, only the last drawings matter.
const LONGEST_LINE = 128 * 1024;

/* eslint-disable no-control-regex */
// As in ECMA-48: a control sequence, a control string, or any other escape sequence.
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]?|[\]PX^_][^\x07\x1b]*|[ -/]*[0-~]?)/g;
// But for the backspace and the tab.
const CONTROLS = /[\x00-\x07\x0b-\x1f\x7f]/g;
/* eslint-enable no-control-regex */

/** A backspace moves back, and what follows is written over what was there. @param {string} text */
function overstruck(text) {
  if (!text.includes("\b")) return text;
  const cells = [];
  let column = 0;
  for (const character of text) {
    if (character === "\b") column = Math.max(column - 1, 0);
    else cells[column++] = character;
  }
  return cells.join("").trimEnd();
}

/** What is left of one line. @param {string} line */
export const lastDrawn = (line) =>
  line
    .split("\r")
    .map((drawing) => overstruck(drawing.replace(ESCAPES, "").replace(CONTROLS, "")))
    .reduce((shown, next) => next || shown);

/** Text that grows at its end and is dropped from its start, so that a selection stays put. */
export class Screen {
  lines = h("span");
  last = h("span");
  element = h(
    "pre",
    { class: "screen", tabindex: 0, "aria-label": "Output" },
    this.lines,
    this.last,
  );
  unended = "";
  /** @type {{node: ChildNode, offset: number, length: number}[]} Each with its place in the file. */
  pieces = [];

  /** Whether the reader has left the end to read further up. */
  get scrolledUp() {
    const { scrollTop, clientHeight, scrollHeight } = this.element;
    return scrollTop + clientHeight < scrollHeight - 30;
  }

  /** Where in the file the text on show starts. */
  get start() {
    return this.pieces[0]?.offset ?? 0;
  }

  /** Also scrolls to the end. @param {string} text @param {number} offset */
  write(text, offset) {
    const ended = (this.unended + text).split("\n");
    this.unended = (ended.pop() ?? "").slice(-LONGEST_LINE);
    // tqdm draws a nested bar on a line of its own, and then moves back up.
    const kept = ended.filter((line) => !line.endsWith("\x1b[A"));
    const added = kept.map((line) => lastDrawn(line) + "\n").join("");
    if (added || this.pieces.length === 0) this.add(document.createTextNode(added), offset);
    patch(this.last, lastDrawn(this.unended));
    this.scrollToEnd();
  }

  /** A rule across the text. @param {string} label @param {number} offset */
  mark(label, offset) {
    if (this.unended) this.write("\n", offset);
    this.add(h("span", { class: "mark", role: "separator" }, label), offset);
  }

  /** @param {ChildNode} node @param {number} offset */
  add(node, offset) {
    this.lines.append(node);
    this.pieces.push({ node, offset, length: node.textContent?.length ?? 0 });
    let length = this.pieces.reduce((sum, piece) => sum + piece.length, 0);
    for (; length > MOST_CHARACTERS; this.pieces.shift()?.node.remove()) {
      length -= this.pieces[0].length;
    }
  }

  scrollToEnd() {
    this.element.scrollTop = this.element.scrollHeight;
  }

  clear() {
    this.lines.replaceChildren();
    this.last.replaceChildren();
    this.unended = "";
    this.pieces = [];
  }
}
