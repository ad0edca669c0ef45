// The page of `serve MODEL`: the sweep's page, with sliders and a surface beside it.

import { data } from "#common/data.js";
import { button, element, fill, oncePerFrame } from "#common/dom.js";
import { count, counted, shellCommand } from "#common/format.js";
import { ask, pause } from "#common/live/connection.js";
import { isDark } from "#common/theme.js";
import {
  histogramsQuery,
  restoreSelection,
  selectionAsHash,
  surfaceQuery,
} from "#sweep/live/selection.js";
import { sliderOf } from "#sweep/live/sliders.js";
import { drawSurface, menusOf } from "#sweep/live/surface.js";
import { Job, work } from "#sweep/live/work.js";
import { additions, keepInUrl, main, setTitle, show, start, toolbar } from "#sweep/page.js";

/** @import { Description } from "#sweep/live/selection.js" */
/** @import { Histograms, Surface } from "#sweep/live/work.js" */

/** How often the server is asked whether the file has changed. That also shows that it is there. */
const POLL_MS = 300;

/** The last without an error. @type {Description | undefined} */
let model;
/** @type {Description} */
let latest = data;
/** @type {{element: HTMLElement, update: () => void}[]} */
let controls = [];
/** @type {Histograms | undefined} */
let shown;

/** @type {Job<Histograms>} */
const histograms = new Job("/histograms", showHistograms);
/** @type {Job<Surface>} */
const surface = new Job("/surface", showSurface);

const problem = element("p", { id: "problem", className: "bad", role: "alert" });
const sliders = element("div", "sliders");
const bar = element("progress", { value: 0, ariaLabel: "Runs" });
const status = element("p", { id: "status" });
const copied = element("p", { id: "copied", role: "status" });
const [menus, plot] = [element("div"), element("div", { id: "surface" })];
const surfaceStatus = element("p", { id: "surface-status" });
const surfaceWarnings = element("p", "warning");
const save = button("Save page", "Save this view as a page that opens offline", savePage);
const copy = button("Copy command", "Copy the command that gives these histograms again", () =>
  copyCommand(histograms),
);
const copySurface = button(
  "Copy its command",
  "Copy the command that gives this surface again",
  () => copyCommand(surface),
);
const map = element(
  "div",
  "map",
  menus,
  plot,
  element("div", "foot", surfaceStatus, copySurface),
  surfaceWarnings,
);

/** @param {Histograms} result */
function statusOf({ progress, goal, backend, runs_per_second: rate, is_done: isDone }) {
  const runs = isDone ? counted(goal, "run") : `${count(progress)} of ${counted(goal, "run")}`;
  const speed = rate ? `, at ${count(Number(rate.toPrecision(2)))} runs/s` : "";
  return `${runs} on the ${backend.toUpperCase()}${speed}`;
}

function showHistograms() {
  const { result, isStale, error } = histograms;
  if (result && result !== shown) show(result.figure);
  shown = result;
  const trouble = latest.error ?? error;
  if (problem.textContent !== trouble) problem.textContent = trouble;
  main.classList.toggle("stale", isStale);
  main.ariaBusy = String(!histograms.isDone);
  save.disabled = copy.disabled = isStale || !result?.command;
  bar.value = isStale || !result ? 0 : result.progress / result.goal;
  const waiting = trouble ? "Stopped" : "Starting…";
  status.textContent = isStale || !result ? waiting : statusOf(result);
}

/** @type {unknown[]} */
let drawnFrom = [];
const redrawSurface = oncePerFrame(() => {
  const contours = surface.result?.contours;
  if (!model || !contours) return;
  // Most pictures of the histograms change none of these.
  const causes = [
    model,
    contours,
    isDark(),
    innerWidth,
    devicePixelRatio,
    JSON.stringify(selectionAsHash()),
  ];
  if (causes.every((it, index) => it === drawnFrom[index])) return;
  drawnFrom = causes;
  fill(plot, [drawSurface(model, contours, plot.clientWidth, moved)]);
});

function showSurface() {
  const { result, isStale, error } = surface;
  const side = isStale ? undefined : result?.contours?.x.values.length;
  plot.classList.toggle("stale", !side);
  plot.ariaBusy = String(!surface.isDone);
  copySurface.disabled = !side;
  const size = `${side} by ${side} points of ${counted(result?.runs ?? 0, "run")}`;
  surfaceStatus.className = error ? "bad" : "faint";
  surfaceStatus.textContent = error || (side ? size : surface.isDone ? "Stopped" : "Starting…");
  surfaceWarnings.textContent = side && result ? result.warnings.join(" ") : "";
  redrawSurface();
}

/** The command is shown too, since a browser may refuse the clipboard. @param {Job<any>} job */
async function copyCommand({ result }) {
  const command = shellCommand(result.command);
  const outcome = await navigator.clipboard.writeText(command).then(
    () => "Copied: ",
    () => "Copy this: ",
  );
  fill(copied, [element("span", "faint", outcome), element("code", {}, command)]);
  copied.scrollIntoView({ block: "nearest" });
}

async function savePage() {
  if (!model) return;
  const ofSurface = (surfaceQuery(model) ?? []).map(([key, value]) => [`surface.${key}`, value]);
  const progress = ["progress", String(histograms.result?.progress ?? 0)];
  const query = [...histogramsQuery(model), progress, ...ofSurface];
  try {
    for await (const page of ask("/page", () => query)) {
      const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
      element("a", { href, download: "sweep.html" }).click();
    }
  } catch (error) {
    problem.textContent = `No page was saved: ${/** @type {Error} */ (error).message}`;
  }
}

function follow() {
  for (const control of controls) control.update();
  copied.replaceChildren();
  const usable = latest.error ? undefined : model;
  histograms.want(latest.version, usable && histogramsQuery(usable));
  surface.want(latest.version, usable && surfaceQuery(usable));
  redrawSurface();
  work([histograms, surface]);
}

function moved() {
  keepInUrl();
  follow();
}

/** @param {Description} described */
function buildControls(described) {
  const made = described.sliders.map((it) => sliderOf(it, moved));
  const names = described.parameters.join(", ") || "none";
  const hint = `Each --range P=LO..HI of scopestats serve makes a slider. This model's parameters: ${names}.`;
  fill(sliders, made.length > 0 ? made.map((it) => it.element) : [element("p", "faint", hint)]);
  const chooser = menusOf(described, moved);
  fill(menus, [chooser.element]);
  controls = [...made, chooser];
}

/** @param {Description} described */
function load(described) {
  latest = described;
  if (!described.error) {
    model = described;
    buildControls(model);
  }
  setTitle((model ?? described).title);
  map.hidden = !model || !surfaceQuery(model);
  follow();
}

async function watchFile() {
  for (;;) {
    await pause(POLL_MS);
    for await (const bytes of ask("/model", () => ({ version: String(latest.version) }))) {
      load(JSON.parse(new TextDecoder().decode(bytes)));
    }
  }
}

Object.assign(additions, { hash: selectionAsHash, redraw: redrawSurface });
start(true);
toolbar.append(save, copy);
toolbar.after(
  element("aside", {}, element("div", "controls", sliders, bar, status), map, copied),
  problem,
);
document.body.classList.add("live");
// What stays in sight below the toolbar must know how many lines that takes.
new ResizeObserver(() => {
  document.body.style.setProperty("--toolbar", `${toolbar.offsetHeight}px`);
}).observe(toolbar);
addEventListener("hashchange", () => {
  restoreSelection();
  follow();
});
restoreSelection();
load(data);
watchFile();
