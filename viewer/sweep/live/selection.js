// Where the sliders are, and what the surface shows. It is kept as the URL has it, and is fitted to
// the model only when it is used, so that it outlasts a mistake in the model's file.

import { roundStep } from "#common/format.js";
import { readHash } from "#common/hash.js";

/** @typedef {{name: string, low: number, high: number, is_whole: boolean}} Slider */

/**
 * @typedef {object} Description What `crates/live/src/model/mod.rs` says of the model.
 * @property {number} version The file's.
 * @property {string} title
 * @property {string} [error] Then what follows is missing.
 * @property {Slider[]} sliders
 * @property {string[]} parameters
 * @property {string[]} metrics
 * @property {string | null} first_metric
 */

/** A range whose ends meet is computed as a point. @typedef {{from: number, to: number, isRange: boolean}} Choice */

const MOST_STEPS = 100;
/** It keeps a parameter's name apart from the URL's other keys. */
const PARAMETER = "p.";

/** @type {Map<string, string>} */
const chosen = new Map();

export function restoreSelection() {
  chosen.clear();
  for (const [key, value] of readHash()) {
    if (key.startsWith(PARAMETER) || ["x", "y", "metric"].includes(key)) chosen.set(key, value);
  }
}

export function selectionAsHash() {
  return Object.fromEntries(chosen);
}

/** Without what arithmetic leaves in the last digits. @param {number} value */
function tidy(value) {
  return Number(value.toPrecision(14));
}

/** The nearest value that the parameter can have. @param {Slider} slider @param {number} value */
export function pointNear({ low, high, is_whole: isWhole }, value) {
  const within = Math.min(high, Math.max(low, tidy(value)));
  const [first, last] = [Math.ceil(low), Math.floor(high)];
  return isWhole && first <= last ? Math.min(last, Math.max(first, Math.round(within))) : within;
}

/** Its two ends, and round values between them. @param {Slider} slider */
export function stopsOf({ low, high, is_whole: isWhole }) {
  const round = roundStep(high / MOST_STEPS - low / MOST_STEPS);
  const step = isWhole ? Math.ceil(round) : round;
  const steps = Array.from({ length: MOST_STEPS + 1 }, (_, index) =>
    tidy((Math.floor(low / step) + index) * step),
  );
  return [low, ...new Set(steps.filter((it) => low < it && it < high)), high];
}

/** The whole span, until another choice is made. @param {Slider} slider @returns {Choice} */
export function choiceOf(slider) {
  const { name, low, high } = slider;
  const ends = (chosen.get(PARAMETER + name) ?? "").split("..").map(Number.parseFloat);
  if (ends.length > 2 || ends.some(Number.isNaN)) return { from: low, to: high, isRange: true };
  const [from, to] = [Math.min(...ends), Math.max(...ends)].map((end) =>
    Math.min(high, Math.max(low, end)),
  );
  if (from < to) return { from, to, isRange: true };
  const point = pointNear(slider, from);
  return { from: point, to: point, isRange: ends.length === 2 };
}

/** @param {Slider} slider @param {number[]} ends One for a point. */
export function choose({ name }, ...ends) {
  chosen.set(PARAMETER + name, ends.join(".."));
}

/** @param {Slider} slider */
export function middleOf(slider) {
  const { from, to } = choiceOf(slider);
  return pointNear(slider, from / 2 + to / 2);
}

/** None with fewer than two sliders. @param {Description} model */
export function surfaceChoice({ sliders, metrics, first_metric: first }) {
  if (sliders.length < 2 || metrics.length === 0) return undefined;
  /** @param {Slider[]} among @param {string} axis */
  const slider = (among, axis) => among.find((it) => it.name === chosen.get(axis)) ?? among[0];
  const x = slider(sliders, "x");
  const y = slider(sliders.toSpliced(sliders.indexOf(x), 1), "y");
  const metric = [chosen.get("metric"), first].find((it) => it && metrics.includes(it));
  return { x, y, metric: metric ?? metrics[0] };
}

/** @param {{x: string, y: string, metric: string}} names */
export function chooseSurface(names) {
  for (const [key, name] of Object.entries(names)) chosen.set(key, name);
}

/** As the flags of `sweep` have it. @param {Slider} slider @param {number} from */
function setting({ name }, from, to = from) {
  return from < to ? ["range", `${name}=${from}..${to}`] : ["set", `${name}=${from}`];
}

/** @param {Description} model */
export function histogramsQuery({ sliders }) {
  return sliders.map((it) => setting(it, choiceOf(it).from, choiceOf(it).to));
}

/** A surface has only two ranges, so each other slider gives its middle. @param {Description} model */
export function surfaceQuery(model) {
  const choice = surfaceChoice(model);
  if (!choice) return undefined;
  const { x, y, metric } = choice;
  const others = model.sliders.filter((it) => it !== x && it !== y);
  return [
    ...others.map((it) => setting(it, middleOf(it))),
    ...[x, y].map((it) => setting(it, it.low, it.high)),
    ["metric", metric],
  ];
}
