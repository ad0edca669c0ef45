// The page of `sweep`, `histogram` and `merge`. Each change of the view draws it afresh.

import { button, element, fill, oncePerFrame } from "#common/dom.js";
import { readHash, writeHash } from "#common/hash.js";
import { savePicture } from "#common/picture.js";
import { isDark, onSystemTheme, setTheme } from "#common/theme.js";
import { barsOf, distributionIn } from "#sweep/distribution.js";
import { figure } from "#sweep/figure.js";
import { heatmapOf } from "#sweep/heatmap.js";
import { panel } from "#sweep/panel.js";
import { surfaceOf } from "#sweep/surface.js";

/** As in sweep.css. */
const PADDING = 20;
const GAP = 24;
/** In less, a distribution goes below its heatmap. */
const SIDE_BY_SIDE = 860;
const PICTURE_WIDTH = 1200;

const columns = figure.charts[0]?.heatmap.columns ?? [];
const view = { theme: "", isShaded: true, picked: -1 };
const main = element("main");

/** @param {import("#sweep/figure.js").MetricChart} chart @param {number} width */
function chartRow(chart, width) {
  const heatmap = heatmapOf(chart, view, (picked) => change({ picked }));
  const column = chart.heatmap.columns[view.picked];
  const bars = barsOf(
    column ? distributionIn(chart.heatmap, column) : chart.distribution,
    heatmap.height,
  );
  const side = Math.floor(Math.max(330, 0.3 * width));
  const [wide, narrow] = width < SIDE_BY_SIDE ? [width, width] : [width - side - GAP, side];
  return element("div", "chart", panel(heatmap, wide), panel(bars, narrow));
}

/** @param {number} outerWidth */
function drawn(outerWidth) {
  const width = Math.max(280, outerWidth - 2 * PADDING);
  const height = Math.max(300, Math.min(0.7 * width, innerHeight - 190));
  return element(
    "div",
    view.isShaded ? "figure" : "figure filled",
    element("div", "faint", ...figure.notes.map((note) => element("p", {}, note))),
    ...figure.charts.map((chart) => chartRow(chart, width)),
    figure.surface && panel(surfaceOf(figure.surface, height), Math.min(width, 1.5 * height)),
  );
}

const hint = element("span", "faint");
const shades = button("Bands only", "Fill the quantile bands, without the shades", () => {
  change({ isShaded: !view.isShaded });
});

const redraw = oncePerFrame(() => {
  setTheme(view.theme);
  shades.ariaPressed = String(!view.isShaded);
  hint.textContent =
    view.picked < 0 ? "Click a frame for its distribution" : "← → move, Esc goes back";
  fill(main, [drawn(main.clientWidth)]);
});

/** @param {Partial<typeof view>} changes */
function change(changes) {
  Object.assign(view, changes);
  writeHash(() => ({
    theme: view.theme,
    bands: view.isShaded ? "" : "1",
    column: view.picked < 0 ? "" : String(view.picked),
  }));
  redraw();
}

function restore() {
  const hash = readHash();
  const picked = Number(hash.get("column") ?? -1);
  view.theme = hash.get("theme") ?? "";
  view.isShaded = !hash.has("bands");
  view.picked = columns[picked] ? picked : -1;
  redraw();
}

/** @param {KeyboardEvent} event */
function onKey({ key, altKey, metaKey }) {
  const step = Number(key === "ArrowRight") - Number(key === "ArrowLeft");
  const next = view.picked < 0 && step < 0 ? columns.length - 1 : view.picked + step;
  if (key === "Escape") change({ picked: -1 });
  else if (step && columns[next] && !altKey && !metaKey) change({ picked: next });
}

const title = () => element("h1", { title: figure.title }, figure.title);
const toolbar = element(
  "header",
  "toolbar",
  title(),
  ...(columns.length > 0 ? [hint, shades] : []),
  button("Theme", "Light or dark", () => change({ theme: isDark() ? "light" : "dark" })),
  button("Export", "Save as a PNG", () =>
    savePicture("sweep.png", PICTURE_WIDTH, [title(), drawn(PICTURE_WIDTH)]),
  ),
);
document.title = `${figure.title} - scopestats`;
document.body.prepend(toolbar, main);
addEventListener("resize", redraw);
addEventListener("hashchange", restore);
addEventListener("keydown", onKey);
onSystemTheme(redraw);
restore();
