// The tracks on screen: names that scroll, beside one canvas that stays put.

import { drag, element, fieldList, oncePerFrame, onPinch } from "#common/dom.js";
import { hideTooltip, onPoint, showTooltip } from "#common/tooltip.js";
import { allArrows } from "#report/arrows.js";
import { AXIS_NAME, RULER_HEIGHT } from "#report/axis.js";
import { dragBox, marquee, selectBetween } from "#report/box.js";
import { ARRANGING, entries } from "#report/layout.js";
import { placeNames } from "#report/names.js";
import { allowed, pan, scrollTo, stuckHeight, viewport, zoom } from "#report/navigate.js";
import { paintCrosshair, paintSelection, paintTracks, stripsIn } from "#report/painter.js";
import { addPins } from "#report/pins.js";
import { pinTree } from "#report/related.js";
import { requestTracks } from "#report/requests/columns.js";
import { drawChip, Scene } from "#report/scene.js";
import { state, update, watch } from "#report/state.js";

/** @import { Item } from "#report/state.js" */

/** Fingers that are closer than this many pixels across would zoom in leaps. */
const LEAST_PINCH = 20;

const canvas = element("canvas", { className: "tracks", role: "img", ariaLabel: "The timeline" });
const names = element("div", "names", element("div", "corner", AXIS_NAME));
const strips = element("div");
export const timeline = element("div", "timeline", names, element("div", "plot", canvas, marquee));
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
  const strip = stripsIn(scene, state.scroll).findLast(
    ({ box }) => box.top <= y && y < box.top + box.height,
  );
  if (y < RULER_HEIGHT || !strip?.track) return null;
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
  if (allArrows(scene.width).isCrowded)
    drawChip(context, "Zoom in for arrows", scene.width, scene.height - 9, scene.width);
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
  addPins(placeNames(strips));
  const again = strips.querySelector(`[data-key="${focused}"]`);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

/** Where the keys zoom to, as a part of the view's width. */
export function focusPart() {
  return pointer ? positionOf(pointer).x / viewport.width : 0.5;
}

/** @param {PointerEvent} click */
function pick(click) {
  const picked = itemUnder(click);
  if (click.shiftKey || positionOf(click).y < RULER_HEIGHT) {
    if (!pinTree(picked)) update({ range: null });
  } else if (picked) {
    const { panel = "Selection" } = entries[picked.track].track();
    const isRequest = requestTracks().some((it) => it.id === picked.track);
    update({ picked, panel: isRequest && state.panel === "Conversation" ? state.panel : panel });
  } else update({ picked, range: null });
}

/** @param {PointerEvent} down @param {() => void} clicked */
function selectRange(down, clicked) {
  drag(down, (move) => selectBetween(positionOf(down).x, positionOf(move).x), clicked);
}

/** @param {PointerEvent} down @param {() => void} clicked */
function panAndScroll(down, clicked) {
  const { view, scroll } = state;
  /** @param {PointerEvent} move */
  const follow = (move) => {
    const shift = ((down.clientX - move.clientX) * (view.to - view.from)) / viewport.width;
    update({ view: allowed(view.from + shift, view.to + shift) });
    scrollTo(scroll + down.clientY - move.clientY);
  };
  drag(down, follow, clicked);
}

canvas.onpointerdown = (down) => {
  if (down.button !== 0 || !down.isPrimary) return;
  const clicked = () => pick(down);
  if (down.ctrlKey || down.metaKey) dragBox(down, positionOf, clicked);
  else if (down.shiftKey || positionOf(down).y < RULER_HEIGHT || state.drag === "selects")
    selectRange(down, clicked);
  else if (state.drag === "zooms") dragBox(down, positionOf, clicked);
  else panAndScroll(down, clicked);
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
watch([...ARRANGING, "isLog"], rename);
watch([...ARRANGING, "view", "scroll", "query", "colour", "isLog", "theme"], repaint);
watch(["range", "picked", "showsArrows"], redraw);
watch(["drag"], () => canvas.classList.toggle("marks", state.drag !== "pans"));

/** Call it once the timeline is in the page. */
export function startTimeline() {
  let gutter = names.offsetWidth;
  const resize = () => {
    const stuck = stuckHeight();
    viewport.width = Math.max(1, timeline.clientWidth - names.offsetWidth);
    viewport.height = Math.max(1, timeline.clientHeight - RULER_HEIGHT);
    if (stuckHeight() !== stuck || names.offsetWidth !== gutter) rename();
    gutter = names.offsetWidth;
    timeline.scrollTop = state.scroll;
    scrollTo(state.scroll);
    isStale = true;
    draw();
  };
  rename();
  new ResizeObserver(resize).observe(timeline);
}
