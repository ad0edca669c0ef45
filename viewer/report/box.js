// A box over the tracks, which a drag or the arrow keys draw, to zoom to or to select a range.

import { drag, element } from "#common/dom.js";
import { RULER_HEIGHT } from "#report/axis.js";
import { timeAt, viewport, zoomToBox } from "#report/navigate.js";
import { update } from "#report/state.js";

/** In pixels, from the top left of the tracks. @typedef {{left: number, right: number, top: number, bottom: number}} Corners */

/** A lower box is meant as a stretch of time, and leaves the rows as they are. */
const LEAST_HEIGHT = 24;
/** How far a key moves an edge, as a part of the view. */
const STEP = 1 / 24;
/** @type {Record<string, number[]>} */
const WAYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const marquee = element("div", { className: "marquee", role: "status", hidden: true });
/** The box that the keys move. @type {{corners: Corners, isRange: boolean} | undefined} */
let open;

/** @param {number} value @param {number} low @param {number} high */
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** @param {Corners} corners */
function place({ left, right, top, bottom }, hint = "") {
  const lengths = { left, top: top + RULER_HEIGHT, width: right - left, height: bottom - top };
  for (const [name, length] of Object.entries(lengths))
    marquee.style.setProperty(name, `${length}px`);
  marquee.replaceChildren(hint && element("span", {}, hint));
  marquee.hidden = false;
}

function close() {
  open = undefined;
  marquee.hidden = true;
}

/** Selects the time between two places across the tracks. @param {number[]} places */
export function selectBetween(...places) {
  const times = places.map((x) => Math.round(timeAt(clamp(x / viewport.width, 0, 1))));
  const [from, to] = [Math.min(...times), Math.max(...times)];
  if (to > from) update({ range: { from, to }, panel: "Range" });
}

/**
 * @param {PointerEvent} down @param {(event: MouseEvent) => {x: number, y: number}} positionOf
 * @param {() => void} clicked
 */
export function dragBox(down, positionOf, clicked) {
  const stop = new AbortController();
  /** @type {Corners | undefined} */
  let corners;
  /** @param {PointerEvent} move */
  const follow = (move) => {
    if (stop.signal.aborted) return;
    const ends = [down, move].map(positionOf);
    const rising = (/** @type {number[]} */ all) => all.sort((one, other) => one - other);
    const [left, right] = rising(ends.map(({ x }) => clamp(x, 0, viewport.width)));
    const [top, bottom] = rising(ends.map(({ y }) => clamp(y - RULER_HEIGHT, 0, viewport.height)));
    const isLow = bottom - top < LEAST_HEIGHT;
    corners = { left, right, ...(isLow ? { top: 0, bottom: viewport.height } : { top, bottom }) };
    place(corners);
  };
  /** @param {Event} last */
  const finish = (last) => {
    if (last instanceof KeyboardEvent && last.key !== "Escape") return;
    stop.abort();
    close();
    if (last.type === "pointerup" && corners && corners.right > corners.left) zoomToBox(corners);
  };
  drag(down, follow, clicked);
  for (const type of ["pointerup", "pointercancel", "pointerdown", "keydown"])
    addEventListener(type, finish, { signal: stop.signal, capture: true });
}

/** @param {NonNullable<typeof open>} box */
function placeOpen({ corners, isRange }) {
  const action = isRange ? "selects the range" : "zooms";
  place(corners, `Arrow keys move it, and with Shift size it. Enter ${action}.`);
}

/** Puts a box in the middle, for the keys to move. @param {boolean} isRange */
export function openBox(isRange) {
  if (!marquee.isConnected) return;
  const { width, height } = viewport;
  open = { corners: { left: width / 3, right: (2 * width) / 3, top: 0, bottom: height }, isRange };
  placeOpen(open);
  addEventListener("pointerdown", close, { once: true, capture: true });
}

/** Moves a pair of edges, or the second alone. @param {number[]} edges @param {number} way @param {number} room @param {boolean} isSizing */
function moved([low, high], way, room, isSizing) {
  const step = way * STEP * room;
  if (isSizing) return [low, clamp(high + step, low + STEP * room, room)];
  const shift = clamp(step, -low, room - high);
  return [low + shift, high + shift];
}

/** Returns whether an open box took the key. @param {KeyboardEvent} press */
export function boxTakes({ key, shiftKey }) {
  if (!open) return false;
  const { corners: now, isRange } = open;
  if (Object.hasOwn(WAYS, key)) {
    const [across, down] = WAYS[key];
    const [left, right] = moved([now.left, now.right], across, viewport.width, shiftKey);
    const [top, bottom] = moved(
      [now.top, now.bottom],
      isRange ? 0 : down,
      viewport.height,
      shiftKey,
    );
    open.corners = { left, right, top, bottom };
    placeOpen(open);
    return true;
  }
  if (key !== "Enter" && key !== "Escape") return false;
  close();
  if (key === "Enter" && isRange) selectBetween(now.left, now.right);
  else if (key === "Enter") zoomToBox(now);
  return true;
}
