// A figure with its toolbar. Each change of the view or of the figure draws it afresh.

import { button, element, fill, oncePerFrame } from "#common/dom.js";
import { readHash, writeHash } from "#common/hash.js";
import { savePicture } from "#common/picture.js";
import { isDark, onSystemTheme, setTheme } from "#common/theme.js";
import { drawFigure } from "#sweep/drawing.js";

/** @import { Figure } from "#sweep/figure.js" */

const PICTURE_WIDTH = 1200;

/** @type {Figure | undefined} */
let figure;
const view = { theme: "", isShaded: true, picked: -1 };
const heading = element("h1");
export const toolbar = element("header", "toolbar", heading);
export const main = element("main");
/** What a page has beside the figure: its part of the URL, and its own plots. */
export const additions = {
  /** @type {() => Record<string, string>} */
  hash: () => ({}),
  redraw() {},
};

/** Those that can be picked. */
const frames = () => figure?.charts[0]?.heatmap.frames ?? [];

/** The picked frame's place among them, or -1. A draft may list only a later one. */
function place() {
  if (view.picked < 0) return -1;
  return frames().findIndex(({ index }) =>
    figure?.is_draft ? index >= view.picked : index === view.picked,
  );
}

/** @param {number} width */
function drawn(width) {
  const shown = { ...view, picked: frames()[place()]?.index ?? -1 };
  return figure && drawFigure(figure, shown, width, (picked) => change({ picked }));
}

/** Its last stop picks no frame. */
const slider = element("input", {
  type: "range",
  title: "Choose a frame; ← and → move by one, and Esc goes back",
  oninput: () => change({ picked: frames()[slider.valueAsNumber]?.index ?? -1 }),
});
const shades = button("Bands only", "Fill the quantile bands, without the shades", () => {
  change({ isShaded: !view.isShaded });
});

const redraw = oncePerFrame(() => {
  setTheme(view.theme);
  shades.ariaPressed = String(!view.isShaded);
  slider.max = String(frames().length);
  slider.valueAsNumber = place() < 0 ? frames().length : place();
  slider.ariaValueText = frames()[place()]?.label ?? "None";
  fill(main, [drawn(main.clientWidth)]);
  additions.redraw();
});

/** @param {Figure} next */
export function show(next) {
  figure = next;
  redraw();
}

/** @param {string} title */
export function setTitle(title) {
  heading.textContent = title;
  document.title = `${title} - scopestats`;
}

export function keepInUrl() {
  writeHash(() => ({
    ...additions.hash(),
    theme: view.theme,
    bands: view.isShaded ? "" : "1",
    frame: view.picked < 0 ? "" : String(view.picked),
  }));
}

/** @param {Partial<typeof view>} changes */
function change(changes) {
  Object.assign(view, changes);
  keepInUrl();
  redraw();
}

function restore() {
  const hash = readHash();
  view.theme = hash.get("theme") ?? "";
  view.isShaded = !hash.has("bands");
  view.picked = Number(hash.get("frame") ?? -1);
  if (!(view.picked >= 0) || (figure && place() < 0)) view.picked = -1;
  redraw();
}

/** @param {KeyboardEvent} event */
function onKey({ key, altKey, metaKey, target }) {
  if (key === "Escape") change({ picked: -1 });
  const step = Number(key === "ArrowRight") - Number(key === "ArrowLeft");
  const next = place() < 0 && step < 0 ? frames().at(-1) : frames()[place() + step];
  const isTaken =
    altKey || metaKey || (target instanceof Element && target.matches("input, select"));
  if (step && next && !isTaken) change({ picked: next.index });
}

/** @param {boolean} hasFrames */
export function start(hasFrames) {
  toolbar.append(
    ...(hasFrames ? [element("label", "faint", "Frame", slider), shades] : []),
    button("Theme", "Light or dark", () => change({ theme: isDark() ? "light" : "dark" })),
    button("Export", "Save as a PNG", () => {
      const content = [element("h1", {}, figure?.title), drawn(PICTURE_WIDTH)];
      savePicture("sweep.png", PICTURE_WIDTH, content);
    }),
  );
  document.body.prepend(toolbar, main);
  addEventListener("resize", redraw);
  addEventListener("hashchange", restore);
  addEventListener("keydown", onKey);
  onSystemTheme(redraw);
  restore();
}
