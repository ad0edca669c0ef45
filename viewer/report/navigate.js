// Moves the view.

import { firstFrom, highest } from "#report/columns.js";
import { boxOf, entries, laneTracks, layout, showWholeTracks, unfold } from "#report/layout.js";
import { groups } from "#report/report.js";
import { SHORTEST, state, update, WHOLE } from "#report/state.js";
import { OPEN } from "#report/tracks/slices.js";

/** @import { Item, Stretch } from "#report/state.js" */
/** @import { Series } from "#report/tracks/track.js" */
/** @import { Amounts, OpenScope, Peak } from "#report/types.js" */

/** The size of the part of the tracks that is in sight. The timeline keeps it true. */
export const viewport = { width: 1, height: 1 };
/** How many readings are shown on each side of a peak. */
const NEIGHBOURS = 60;
/** An open scope is shown as if it took at least this part of its run. */
const LEAST_LEAD_UP = 0.01;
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

/** Selects an item, and moves no more than it takes to see what it has `within` a stretch. @param {Item} item */
export function reveal(item, within = WHOLE, mayZoom = true) {
  unfold(item.track, item.index);
  update({ picked: item });
  const whole = stretchOf(item);
  const [from, to] = [Math.max(whole.from, within.from), Math.min(whole.to, within.to)];
  let length = state.view.to - state.view.from;
  const isTooSmall = mayZoom && to > from && (to - from) / length < 6 / viewport.width;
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

/** @param {number} run @param {Amounts} amounts */
function gaugeOf(run, { resource, ring }) {
  return entries.findIndex(({ run: own, data }) => {
    return own === run && data.kind === "gauge" && data.resource === resource && data.ring === ring;
  });
}

/**
 * Shows one of a gauge's readings among its neighbours. Returns whether the timeline has it.
 * @param {number} track @param {(series: Series) => number} choose Its index, or -1.
 */
function goToReading(track, choose) {
  showWholeTracks();
  update({ perScope: false });
  const series = entries[track]?.track().series?.()[0];
  const index = series ? choose(series) : -1;
  if (!series || index < 0) return false;
  const { time } = series;
  const near = time.subarray(Math.max(0, index - NEIGHBOURS), index + NEIGHBOURS);
  // Readings come in bursts, so it is the median gap that tells them apart.
  const gaps = near
    .subarray(1)
    .map((at, before) => at - near[before])
    .sort();
  const around = gaps[gaps.length >> 1] * NEIGHBOURS || undefined;
  goTo({ run: entries[track].run, time: time[index], around });
  reveal({ track, index });
  return true;
}

/** @param {Peak} peak */
export function goToPeak(peak) {
  const { run = 0, ts = 0 } = peak.observed;
  goToReading(gaugeOf(run, peak), ({ time, value }) => {
    // Of equal peaks, the summary names the first in the file, which need not be the earliest.
    const named = value.indexOf(peak.observed.peak, firstFrom(time, ts));
    return named >= 0 ? named : highest(value);
  });
}

/** Returns whether the timeline has it. @param {number} run @param {Amounts} amounts */
export function goToLastSample(run, amounts) {
  return goToReading(gaugeOf(run, amounts), ({ time, end }) =>
    time.at(-1) === end ? time.length - 1 : -1,
  );
}

/** Shows where a run stopped. Returns whether the timeline has that scope. @param {OpenScope} scope */
export function goToOpenScope({ run = 0, tid = 0, outer }) {
  showWholeTracks();
  const track = entries.findIndex(
    (it) => it.run === run && it.data.kind === "lanes" && it.data.tid === tid,
  );
  const lanes = entries[track]?.data;
  if (lanes?.kind !== "lanes") return false;
  // The rows have the outermost first. A part that ends early leaves out the innermost.
  let index = -1;
  for (let passed = 0; passed <= outer; passed++) {
    index = lanes.ending.indexOf(OPEN, index + 1);
    if (index < 0) return false;
  }
  const { from, to } = stretchOf({ track, index });
  const { start, end } = groups[run];
  // It may have begun with the last record, and still what led up to it must show.
  const length = Math.max(to - from, (end - start) * LEAST_LEAD_UP, SHORTEST);
  show(from - 3 * length, to + 0.1 * length);
  reveal({ track, index }, undefined, false);
  return true;
}
