// Moves the view.

import { firstFrom, highest } from "#report/columns.js";
import { boxOf, entries, layout, unfold } from "#report/layout.js";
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

/** @param {Item} item */
function stretchOf({ track, index }) {
  const { start, end } = entries[track].track().describe(index);
  const { offset } = entries[track].group;
  return { from: start + offset, to: end + offset };
}

/** Fills the view with the selected range or item, or else with everything. */
export function fit() {
  const { from, to } = state.range ?? (state.picked ? stretchOf(state.picked) : WHOLE);
  const margin = to > from ? (to - from) * 0.05 : (state.view.to - state.view.from) / 8;
  show(from - margin, to + margin);
}

/** Selects an item, and moves no more than it takes to see what it has `within` a stretch. @param {Item} item */
export function reveal(item, within = WHOLE, mayZoom = true) {
  unfold(item.track);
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
  if (!strip || !outline) return;
  const isWhole = strip.height < viewport.height;
  const [top, bottom] = isWhole ? [strip.top, strip.top + strip.height] : outline.slice(2);
  if (top < state.scroll || bottom > state.scroll + viewport.height) {
    scrollTo((top + bottom - viewport.height) / 2);
  }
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
