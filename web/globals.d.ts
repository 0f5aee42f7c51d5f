import type * as ChartJs from "chart.js";

declare global {
  // Chart.js is loaded as a classic script.
  const Chart: typeof ChartJs.Chart & { Interaction: typeof ChartJs.Interaction };
}

declare module "chart.js" {
  interface InteractionModeMap {
    lines: ChartJs.InteractionModeFunction;
  }
}
