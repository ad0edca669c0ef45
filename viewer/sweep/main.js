// The page of `sweep`, `histogram` and `merge`. Each change of the view draws it afresh.

import { data } from "#common/data.js";
import { button, element, fill, oncePerFrame } from "#common/dom.js";
import { readHash, writeHash } from "#common/hash.js";
import { savePicture } from "#common/picture.js";
import { isDark, onSystemTheme, setTheme } from "#common/theme.js";
import { drawFigure } from "#sweep/drawing.js";

const PICTURE_WIDTH = 1200;

/** @type {import("#sweep/figure.js").Figure} */
const figure = data;
/** Those that can be picked. */
const frames = figure.charts[0]?.heatmap.frames ?? [];
const view = { theme: "", isShaded: true, picked: -1 };
const main = element("main");

/** @param {number} width */
function drawn(width) {
  return drawFigure(figure, view, width, (picked) => change({ picked }));
}

/** The picked frame's place among them, or -1. */
function place() {
  return frames.findIndex((it) => it.index === view.picked);
}

/** Its last stop picks no frame. */
const slider = element("input", {
  type: "range",
  max: String(frames.length),
  title: "Choose a frame; ← and → move by one, and Esc goes back",
  oninput: () => change({ picked: frames[slider.valueAsNumber]?.index ?? -1 }),
});
const shades = button("Bands only", "Fill the quantile bands, without the shades", () => {
  change({ isShaded: !view.isShaded });
});

const redraw = oncePerFrame(() => {
  setTheme(view.theme);
  shades.ariaPressed = String(!view.isShaded);
  slider.valueAsNumber = place() < 0 ? frames.length : place();
  slider.ariaValueText = frames[place()]?.label ?? "None";
  fill(main, [drawn(main.clientWidth)]);
});

/** @param {Partial<typeof view>} changes */
function change(changes) {
  Object.assign(view, changes);
  writeHash(() => ({
    theme: view.theme,
    bands: view.isShaded ? "" : "1",
    frame: view.picked < 0 ? "" : String(view.picked),
  }));
  redraw();
}

function restore() {
  const hash = readHash();
  view.theme = hash.get("theme") ?? "";
  view.isShaded = !hash.has("bands");
  view.picked = Number(hash.get("frame") ?? -1);
  if (place() < 0) view.picked = -1;
  redraw();
}

/** @param {KeyboardEvent} event */
function onKey({ key, altKey, metaKey, target }) {
  if (key === "Escape") change({ picked: -1 });
  const step = Number(key === "ArrowRight") - Number(key === "ArrowLeft");
  const next = place() < 0 && step < 0 ? frames.at(-1) : frames[place() + step];
  if (step && next && !altKey && !metaKey && target !== slider) change({ picked: next.index });
}

const title = () => element("h1", {}, figure.title);
const toolbar = element(
  "header",
  "toolbar",
  title(),
  ...(frames.length > 0 ? [element("label", "faint", "Frame", slider), shades] : []),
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
