// Everything about the view that a person can change.

import { groups, isUntimed, recordStep, report } from "#report/report.js";

/** The shortest stretch of time that can fill the view. */
export const SHORTEST = isUntimed ? 4 * recordStep : Math.max(20, report.timeline.end * 1e-13);

/** The margin keeps what is at either end off the edge. @param {{start: number, end: number}} timeline */
export function wholeOf({ start, end }) {
  const margin = Math.max((end - start) * 0.008, (SHORTEST - (end - start)) / 2);
  return { from: start - margin, to: end + margin };
}

/** The whole axis. */
export let WHOLE = wholeOf(report.timeline);

/** For a later report. */
export function fitAxis() {
  WHOLE = wholeOf(report.timeline);
}

/** @typedef {{from: number, to: number}} Stretch */
/** An item of a track, which is named by its place among all. @typedef {{track: number, index: number}} Item */

const hasBlocks = groups.some(({ tracks }) =>
  tracks.some((it) => it.kind === "pool" && it.hasBlocks),
);

/** What a plain drag over the tracks may do. */
export const DRAGS = ["pans", "zooms", "selects"];

export const DEFAULTS = {
  view: WHOLE,
  /** How far the tracks are scrolled down. */
  scroll: 0,
  range: /** @type {Stretch | null} */ (null),
  picked: /** @type {Item | null} */ (null),
  /** What was picked, once other tracks have taken the place of those that it was picked in. */
  anchor: /** @type {import("#report/anchor.js").Anchor | null} */ (null),
  /** These count how often a served page has got a later report, and other tracks. */
  reports: 0,
  tracks: 0,
  query: "",
  colour: "",
  /** Whether gauges show each scope's figures, and not what is in use. */
  perScope: false,
  /** The keys of the groups, tracks and trees that were folded, or unfolded if they start so. */
  flipped: /** @type {string[]} */ ([]),
  /** The keys of the groups and tracks that stay at the top, and of the trees that stand out. */
  pinned: /** @type {string[]} */ ([]),
  /** How many times higher than at first the thin rows of lanes are. */
  rowZoom: 1,
  drag: DRAGS[0],
  /** Whether throughput has a log scale. */
  isLog: false,
  /** Whether arrows are drawn for more than the selection. */
  showsArrows: true,
  /** The frame of the call tree's flame graph that is zoomed to. */
  frame: 0,
  /** The drawer's panel, or "none". */
  panel: hasBlocks ? "Held" : report.pools.length > 0 ? "Pools" : "Summary",
  /** Which pool the tables show, and whether they list its holders by path. */
  pool: 0,
  byPath: false,
  theme: "",
};

/** @typedef {typeof DEFAULTS} State */

/** @type {Readonly<State>} */
export const state = { ...DEFAULTS };
/** @type {{keys: (keyof State)[], listener: () => void}[]} */
const watchers = [];

/** @param {Partial<State>} changes */
export function update(changes) {
  const before = { ...state };
  Object.assign(state, "picked" in changes && { anchor: null }, changes);
  const due = watchers.filter(({ keys }) => keys.some((key) => before[key] !== state[key]));
  for (const { listener } of due) listener();
}

/** Adds a key to a list, or takes it out. @param {"flipped" | "pinned"} list @param {string} key */
export function toggle(list, key) {
  const others = state[list].filter((it) => it !== key);
  update({ [list]: others.length < state[list].length ? others : [...others, key] });
}

/** Calls `listener` after each change of these. @param {(keyof State)[]} keys @param {() => void} listener */
export function watch(keys, listener) {
  watchers.push({ keys, listener });
}

/** @param {() => void} listener */
export function watchAll(listener) {
  watch(/** @type {(keyof State)[]} */ (Object.keys(DEFAULTS)), listener);
}
