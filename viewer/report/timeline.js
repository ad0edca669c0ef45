// The tracks on screen: names that scroll, beside one canvas that stays put.

import { drag, element, fieldList, fill, oncePerFrame, onPinch } from "#common/dom.js";
import { hideTooltip, onPoint, showTooltip } from "#common/tooltip.js";
import { AXIS_NAME, RULER_HEIGHT } from "#report/axis.js";
import { entries } from "#report/layout.js";
import { allowed, pan, scrollTo, timeAt, viewport, zoom } from "#report/navigate.js";
import {
  paintCrosshair,
  paintSelection,
  paintTracks,
  stripNames,
  stripsIn,
} from "#report/painter.js";
import { Scene } from "#report/scene.js";
import { state, update, watch } from "#report/state.js";

/** @import { Item } from "#report/state.js" */

/** Fingers that are closer than this many pixels across would zoom in leaps. */
const LEAST_PINCH = 20;

const canvas = element("canvas", { className: "tracks", role: "img", ariaLabel: "The timeline" });
const names = element("div", "names", element("div", "corner", AXIS_NAME));
const strips = element("div");
export const timeline = element("div", "timeline", names, element("div", "plot", canvas));
names.append(strips);

const scene = new Scene();
let isStale = true;
/** Where the pointer is, while it is over the canvas. @type {MouseEvent | undefined} */
let pointer;

/** @param {MouseEvent} event */
function positionOf({ clientX, clientY }) {
  const { left, top } = canvas.getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
}

/** @param {MouseEvent} event @returns {Item | null} */
function itemUnder(event) {
  const { x, y } = positionOf(event);
  const strip = stripsIn(scene, state.scroll).findLast(({ box }) => box.top <= y);
  if (y < RULER_HEIGHT || !strip?.track || y >= strip.box.top + strip.height) return null;
  const index = strip.track.itemAt(strip.box, x, y);
  return index < 0 ? null : { track: strip.id, index };
}

function draw() {
  if (isStale)
    paintTracks(scene.clear(viewport.width, viewport.height + RULER_HEIGHT), state.scroll);
  isStale = false;
  const context = scene.show(canvas);
  const hovered = pointer?.buttons === 0 ? itemUnder(pointer) : null;
  paintSelection(context, scene, state.scroll, hovered);
  if (pointer) paintCrosshair(context, scene, state.scroll, positionOf(pointer).x);
  if (pointer && hovered) {
    const { title, fields } = entries[hovered.track].track().describe(hovered.index);
    showTooltip(pointer, [element("b", {}, title), fieldList(fields)]);
  } else hideTooltip();
}

const redraw = oncePerFrame(draw);

function repaint() {
  isStale = true;
  redraw();
}

function rename() {
  const focused = /** @type {HTMLElement | null} */ (document.activeElement)?.dataset.key;
  fill(strips, stripNames());
  if (focused) strips.querySelector(`[data-key="${focused}"]`)?.closest("button")?.focus();
}

/** Where the keys zoom to, as a part of the view's width. */
export function focusPart() {
  return pointer ? positionOf(pointer).x / viewport.width : 0.5;
}

/** @param {PointerEvent} down */
function selectRange(down) {
  /** @param {PointerEvent} event */
  const timeOf = (event) => timeAt(Math.max(0, Math.min(1, positionOf(event).x / viewport.width)));
  const anchor = timeOf(down);
  /** @param {PointerEvent} move */
  const extend = (move) => {
    const [from, to] = [Math.min(anchor, timeOf(move)), Math.max(anchor, timeOf(move))];
    if (to - from >= 1)
      update({ range: { from: Math.round(from), to: Math.round(to) }, panel: "Range" });
  };
  drag(down, extend, () => update({ range: null }));
}

/** @param {PointerEvent} down */
function panOrPick(down) {
  const { view, scroll } = state;
  /** @param {PointerEvent} move */
  const follow = (move) => {
    const shift = ((down.clientX - move.clientX) * (view.to - view.from)) / viewport.width;
    update({ view: allowed(view.from + shift, view.to + shift) });
    scrollTo(scroll + down.clientY - move.clientY);
  };
  drag(down, follow, () => {
    const picked = itemUnder(down);
    if (picked) update({ picked, panel: entries[picked.track].track().panel ?? "Selection" });
    else update({ picked, range: null });
  });
}

canvas.onpointerdown = (down) => {
  if (down.button !== 0) return;
  if (down.shiftKey || positionOf(down).y < RULER_HEIGHT) selectRange(down);
  else panOrPick(down);
};

/** @param {MouseEvent} [event] */
function pointAt(event) {
  pointer = event;
  redraw();
}
onPoint(canvas, pointAt, () => pointAt());

onPinch(canvas, (before, after) => {
  const { left } = canvas.getBoundingClientRect();
  const [from, to] = [before, after].map(([one, other]) => ({
    middle: ((one + other) / 2 - left) / viewport.width,
    gap: Math.max(LEAST_PINCH, Math.abs(one - other)),
  }));
  zoom(from.gap / to.gap, from.middle);
  pan(from.middle - to.middle);
});

/** @param {WheelEvent} wheel */
function turn(wheel) {
  wheel.preventDefault();
  const unit = wheel.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  const [across, down] = [wheel.deltaX * unit, wheel.deltaY * unit];
  // With Shift, some systems report the wheel as turning sideways.
  if (wheel.shiftKey) scrollTo(state.scroll + (down || across));
  else if (Math.abs(across) > Math.abs(down)) pan(across / viewport.width);
  else zoom(2 ** (down / 250), positionOf(wheel).x / viewport.width);
}
canvas.addEventListener("wheel", turn, { passive: false });

timeline.onscroll = () => scrollTo(timeline.scrollTop);
watch(["scroll"], () => {
  if (Math.round(timeline.scrollTop) !== state.scroll) timeline.scrollTop = state.scroll;
});
watch(["flipped", "perScope"], rename);
watch(["view", "scroll", "query", "colour", "perScope", "flipped", "theme"], repaint);
watch(["range", "picked"], redraw);

/** Call it once the timeline is in the page. */
export function startTimeline() {
  const resize = () => {
    viewport.width = Math.max(1, timeline.clientWidth - names.offsetWidth);
    viewport.height = Math.max(1, timeline.clientHeight - RULER_HEIGHT);
    timeline.scrollTop = state.scroll;
    scrollTo(state.scroll);
    isStale = true;
    draw();
  };
  rename();
  new ResizeObserver(resize).observe(timeline);
}
