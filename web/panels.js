// A grid of charts. Chart.js owns its canvases, so they are not patched, and one is drawn again
// only when what it shows has changed.

import { choose, chosen, toggled } from "./address.js";
import { drawMetric, mishapOf } from "./charts.js";
import { chip } from "./controls.js";
import { h, onPress, patch } from "./dom.js";
import { count } from "./numbers.js";

/** @import {Layer} from "./charts.js" */

/** @typedef {{title: string, key: string, layers?: Layer[]}} Panel No `layers` while it loads. */

const MOST_MISHAPS = 3;

/** @type {WeakMap<object, string>} */
const texts = new WeakMap();

/** The same for layers that would be drawn alike. @param {Layer} layer */
function essence({ metric, ...style }) {
  if (!texts.has(metric)) texts.set(metric, JSON.stringify(metric));
  return JSON.stringify(style) + texts.get(metric);
}

/** Which seeds the means lack, and why. @param {Layer[]} layers */
function describeSeeds(layers) {
  const seeds = layers.flatMap(({ name, metric }) =>
    (metric.curves?.seeds ?? []).map((seed) => ({ ...seed, name: `${name} ${seed.name}`.trim() })),
  );
  const counted = seeds.filter(({ in_band }) => in_band).length;
  const started = layers.reduce((sum, { metric }) => sum + metric.n_expected, 0);
  const mishaps = seeds.filter(mishapOf).map((seed) => `${seed.name}: ${mishapOf(seed)}`);
  const more = mishaps.splice(MOST_MISHAPS).length;
  if (more > 0) mishaps.push(`and ${more} more`);
  return [
    counted < started && `Means are of ${counted} of ${count(started, "seed")}.`,
    mishaps.length > 0 && `✕ ${mishaps.join("; ")}.`,
  ];
}

/** @param {Panel} panel */
function newFrame({ key, title }) {
  const about = `${title}: the mean of each variant's seeds, with its 95% interval`;
  const parts = {
    canvas: h("canvas", { role: "img", "aria-label": about }),
    switches: h("span", { class: "chips" }),
    note: h("p", { class: "note" }),
  };
  const head = h("header", {}, h("figcaption", {}, title), parts.switches);
  const element = h("figure", { "data-key": key }, head, h("div", {}, parts.canvas), parts.note);
  return { ...parts, element, drawn: "" };
}

export class Panels {
  element = h("div", { id: "charts" });
  /** @type {Map<string, ReturnType<typeof newFrame>>} By title. */
  frames = new Map();

  constructor() {
    onPress(this.element, (name, key) => choose({ [name]: toggled(chosen().getAll(name), key) }));
  }

  /** @param {Panel[]} panels @param {{smoothing: string, seeds: boolean}} shared */
  draw(panels, shared) {
    for (const [title, { element, canvas }] of this.frames) {
      if (panels.some((panel) => panel.title === title)) continue;
      Chart.getChart(canvas)?.destroy();
      element.remove();
      this.frames.delete(title);
    }
    // All are in place before any is drawn, since each one's width depends on the others.
    const frames = panels.map((panel, place) => {
      const frame = this.frames.get(panel.title) ?? newFrame(panel);
      this.frames.set(panel.title, frame);
      const there = this.element.children[place];
      if (there !== frame.element) this.element.insertBefore(frame.element, there ?? null);
      return frame;
    });
    this.element.classList.toggle("many", panels.length > 4);
    panels.forEach((panel, place) => this.fill(frames[place], panel, shared));
  }

  /**
   * @param {ReturnType<typeof newFrame>} frame @param {Panel} panel
   * @param {{smoothing: string, seeds: boolean}} shared
   */
  fill(frame, { key, layers }, shared) {
    const isOn = (/** @type {string} */ name) => chosen().getAll(name).includes(key);
    const view = { ...shared, logarithmic: isOn("log"), spikes: isOn("spikes") };
    const colour = getComputedStyle(frame.canvas).color;
    const wanted = JSON.stringify([colour, view]) + layers?.map(essence).join();
    if (wanted === frame.drawn) return;
    frame.drawn = wanted;
    if (!layers?.length) {
      Chart.getChart(frame.canvas)?.destroy();
      return patch(frame.note, layers ? "No seed of the chosen variants has this." : "Loading…");
    }
    const { notes, spikes } = drawMetric(frame.canvas, layers, view);
    patch(frame.note, [...describeSeeds(layers), ...notes].filter(Boolean).join(" "));
    /** @param {string} name @param {string} label */
    const toggle = (name, label) => {
      const button = chip(name, isOn(name), name);
      button.setAttribute("aria-label", label);
      button.dataset.subject = key;
      return button;
    };
    const offersSpikes = spikes > 0 || view.spikes;
    patch(
      frame.switches,
      offersSpikes && toggle("spikes", "Show extreme points"),
      toggle("log", "Logarithmic scale"),
    );
  }
}
