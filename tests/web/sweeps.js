// Runs for the dashboard's tests, and a page that shows them.

import { openPage } from "./browser.js";
import { eventually } from "./sandbox.js";

/**
 * A cue that writes `steps` rows of `score` and `loss`, from awk expressions of `step`, `seed`, and
 * `v`, which is the number that the variant's name ends in.
 * @param {number} steps @param {string} score @param {string} loss
 */
export const curvesCue = (steps, score, loss = "1 / step") => `
awk -v seed="$SEEDBED_SEED" -v v="\${SEEDBED_VARIANT##*=}" 'BEGIN {
  srand(seed + 100 * v); print "step,score,loss"
  for (step = 1; step <= ${steps}; step++) printf "%d,%.8g,%.8g\\n", step, ${score}, ${loss}
}' > "$SEEDBED_DIR/metrics.csv"
`;

/**
 * Submits a run whose seeds each do `cue`, waits for its end, and returns its id.
 * @param {import("./sandbox.js").Sandbox} box
 * @param {string} name @param {string} cue @param {string[]} flags
 */
export async function finishedRun(box, name, cue, ...flags) {
  box.write(`cues/${name}`, cue);
  const id = await box.submit(name, ["--num-gpus", "0", "--keep-going", ...flags], name);
  await box.start("wait", id).status;
  return id;
}

/**
 * A browser that is signed in to the sandbox's coordinator.
 * @param {import("node:test").TestContext} test @param {import("./sandbox.js").Sandbox} box
 */
export async function openDashboard(test, box) {
  const opened = await openPage(test, await box.seedbed("dashboard", "--link"));
  const { page } = opened;
  await page.locator("#runs").waitFor();
  /** @param {string} selector */
  const texts = (selector) => page.locator(selector).allTextContents();
  return {
    ...opened,
    texts,
    /** @param {string} view After `#/`. */
    open: (view) => page.goto(`${box.url}/#/${view}`),
    /** @param {string} selector @param {string | RegExp} text */
    sees: (selector, text) => page.locator(selector, { hasText: text }).first().waitFor(),
    /** @param {string} selector @param {string} expected Their texts, with spaces between. */
    lists: (selector, expected) =>
      eventually(async () => (await texts(selector)).join(" ") === expected),
    /** What the chart of that title draws, once it does. @param {string} title */
    chart: (title) =>
      eventually(() =>
        page.evaluate((title) => {
          const figure = [...document.querySelectorAll("figure")].find(
            (figure) => figure.querySelector("figcaption")?.textContent === title,
          );
          const chart = Chart.getChart(figure?.querySelector("canvas") ?? "");
          if (!chart) return undefined;
          const lines = /** @type {import("../../web/charts.js").Line[]} */ (chart.data.datasets);
          const means = lines.filter(({ label }) => label !== undefined);
          return {
            names: means.map(({ label }) => label),
            colours: means.map(({ borderColor }) => borderColor),
            means: means.map(({ data }) => data.map(({ y }) => y)),
            seeds: lines.flatMap(({ seed }) => seed ?? []),
            scale: chart.scales.y.type,
            top: chart.scales.y.max,
          };
        }, title),
      ),
  };
}
