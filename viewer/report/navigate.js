// Moves the view.

import { firstFrom, highest } from "#report/columns.js";
import { boxOf, entries, laneTracks, layout, unfold } from "#report/layout.js";
import { groups, report } from "#report/report.js";
import { SHORTEST, state, update, WHOLE } from "#report/state.js";
import { OPEN } from "#report/tracks/slices.js";

/** @import { Item, Stretch } from "#report/state.js" */
/** @import { OpenScope, Peak } from "#report/types.js" */

/** The size of the part of the tracks that is in sight. The timeline keeps it true. */
export const viewport = { width: 1, height: 1 };
/** How many readings are shown on each side of a peak. */
const NEIGHBOURS = 60;
/** Pinned tracks that take more of the viewport than this scroll with the rest. */
const MOST_STUCK = 0.75;
/** It brings the thinnest rows to their full height. */
export const MOST_ROW_ZOOM = 9;

/** How much of the top of the viewport the pinned tracks keep. */
export function stuckHeight() {
  return layout.pinnedHeight <= MOST_STUCK * viewport.height ? layout.pinnedHeight : 0;
}

/** The nearest stretch that the axis allows. @param {number} from @param {number} to @returns {Stretch} */
export function allowed(from, to) {
  if (to - from >= WHOLE.to - WHOLE.from) return WHOLE;
  const length = Math.max(SHORTEST, to - from);
  const start = Math.max(WHOLE.from, Math.min((from + to - length) / 2, WHOLE.to - length));
  return { from: start, to: start + length };
}

/** @param {number} from @param {number} to */
export function show(from, to) {
  update({ view: allowed(from, to) });
}

/** @param {number} part Of the view's width, from its left. */
export function timeAt(part) {
  return state.view.from + part * (state.view.to - state.view.from);
}

/** @param {number} factor Of the length in view. @param {number} part Where the time stays put. */
export function zoom(factor, part) {
  const length = Math.max(SHORTEST, (state.view.to - state.view.from) * factor);
  show(timeAt(part) - part * length, timeAt(part) + (1 - part) * length);
}

/** @param {number} part Of the view's width. */
export function pan(part) {
  show(timeAt(part), timeAt(1 + part));
}

/** @param {number} scroll */
export function scrollTo(scroll) {
  update({ scroll: Math.round(Math.max(0, Math.min(scroll, layout.height - viewport.height))) });
}

/** Scrolls a height to the middle of what the pinned tracks leave. @param {number} y */
function centre(y) {
  scrollTo(y - (viewport.height + stuckHeight()) / 2);
}

/**
 * Fills the view with a box of it. Thin rows of lanes in the box grow.
 * @param {import("#report/box.js").Corners} corners
 */
export function zoomToBox({ left, right, top, bottom }) {
  show(timeAt(left / viewport.width), timeAt(right / viewport.width));
  const [stuck, y] = [stuckHeight(), state.scroll + (top + bottom) / 2];
  const factor = (viewport.height - stuck) / (bottom - top);
  const before = layout.strips.findLast((it) => it.top <= y);
  if (!before || top < stuck || factor <= 1) return;
  if (!laneTracks.find((it) => it.id === before.id)?.track.isThin || before.isFolded) return;
  update({ rowZoom: Math.min(Math.floor(10 * state.rowZoom * factor) / 10, MOST_ROW_ZOOM) });
  const after = layout.strips.find((it) => it.id === before.id) ?? before;
  centre(after.top + ((y - before.top) * after.height) / before.height);
}

export function showEverything() {
  update({ view: WHOLE, rowZoom: 1 });
}

/** @param {Item} item */
function stretchOf({ track, index }) {
  const { start, end } = entries[track].track().describe(index);
  const { offset } = entries[track].group;
  return { from: start + offset, to: end + offset };
}

/** @param {Stretch} stretch */
function showWithMargins({ from, to }) {
  const margin = to > from ? (to - from) * 0.05 : (state.view.to - state.view.from) / 8;
  show(from - margin, to + margin);
}

/** @param {Item[]} items */
export function showAll(items) {
  /** @param {Stretch} one @param {Stretch} other */
  const join = (one, other) => ({
    from: Math.min(one.from, other.from),
    to: Math.max(one.to, other.to),
  });
  showWithMargins(items.map(stretchOf).reduce(join));
}

/** Fills the view with the selected range or item, or else with everything. */
export function fit() {
  if (state.range) showWithMargins(state.range);
  else if (state.picked) showAll([state.picked]);
  else showEverything();
}

/** Selects an item, and moves no more than it takes to see it. @param {Item} item */
export function reveal(item) {
  unfold(item.track, item.index);
  update({ picked: item });
  const { from, to } = stretchOf(item);
  let length = state.view.to - state.view.from;
  const isTooSmall = to > from && (to - from) / length < 6 / viewport.width;
  if (isTooSmall) length = (to - from) * 20;
  if (isTooSmall || from > state.view.to || to < state.view.from) {
    const middle = Math.min((from + to) / 2, from + length * 0.4);
    show(middle - length / 2, middle + length / 2);
  }
  const strip = layout.strips.find((it) => it.id === item.track);
  const outline = strip?.track?.outline(boxOf(strip, viewport.width, 0), item.index);
  const stuck = stuckHeight();
  if (!strip || !outline || strip.top < stuck) return;
  const isWhole = strip.height < viewport.height - stuck;
  const [top, bottom] = isWhole ? [strip.top, strip.top + strip.height] : outline.slice(2);
  if (top < state.scroll + stuck || bottom > state.scroll + viewport.height)
    centre((top + bottom) / 2);
}

/** Centres the view on a moment of a run. @param {{run?: number, time: number, around?: number}} moment */
function goTo({ run = 0, time, around = (WHOLE.to - WHOLE.from) / 100 }) {
  const middle = groups[run].offset + time;
  show(middle - around, middle + around);
}

/** @param {Peak} peak */
function gaugeOf({ resource, ring, observed }) {
  return entries.findIndex(({ run, data }) => {
    const isSame = data.kind === "gauge" && data.resource === resource && data.ring === ring;
    return isSame && run === (observed.run ?? 0);
  });
}

/** @param {Peak} peak */
export function goToPeak(peak) {
  const track = gaugeOf(peak);
  update({ perScope: false });
  const series = entries[track]?.track().series?.()[0];
  if (!series) return;
  const { time, value } = series;
  // Of equal peaks, the summary names the first in the file, which need not be the earliest.
  const named = value.indexOf(peak.observed.peak, firstFrom(time, peak.observed.ts ?? 0));
  const index = named >= 0 ? named : highest(value);
  const near = time.subarray(Math.max(0, index - NEIGHBOURS), index + NEIGHBOURS);
  // Readings come in bursts, so it is the median gap that tells them apart.
  const gaps = near
    .subarray(1)
    .map((at, before) => at - near[before])
    .sort();
  const around = gaps[gaps.length >> 1] * NEIGHBOURS || undefined;
  goTo({ run: entries[track].run, time: time[index], around });
  reveal({ track, index });
}

/** Shows where a run stopped. @param {OpenScope} scope */
export function goToOpenScope(scope) {
  const { run = 0, tid = 0 } = scope;
  const track = entries.findIndex(
    (it) => it.run === run && it.data.kind === "lanes" && it.data.tid === tid,
  );
  const lanes = entries[track]?.data;
  if (lanes?.kind !== "lanes") return;
  // Both lists have the outermost first. A range that ends early leaves out the innermost.
  const ofThread = report.summary.status.open_scopes.filter(
    (it) => (it.run ?? 0) === run && (it.tid ?? 0) === tid,
  );
  let index = -1;
  for (let outer = ofThread.indexOf(scope); outer >= 0; outer--) {
    index = lanes.ending.indexOf(OPEN, index + 1);
    if (index < 0) return;
  }
  const { from, to } = stretchOf({ track, index });
  show(from - Math.max(to - from, SHORTEST) * 3, to + (to - from) * 0.1);
  reveal({ track, index });
}
