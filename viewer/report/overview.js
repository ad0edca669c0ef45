// The whole axis in one strip: how busy the lanes or else the pools are, where a resource ran out, and what is in view.

import { drag, element, oncePerFrame } from "#common/dom.js";
import { colour, cssColour, mix } from "#common/theme.js";
import { highest } from "#report/columns.js";
import { usable } from "#report/fullness.js";
import { wholeTracks } from "#report/layout.js";
import { show } from "#report/navigate.js";
import { FAILED } from "#report/pools/history.js";
import { Scene } from "#report/scene.js";
import { state, WHOLE, watch } from "#report/state.js";
import { paintCoverage } from "#report/tracks/lanes.js";
import { coverage } from "#report/tracks/slices.js";
import { eachStep } from "#report/tracks/steps.js";
import { Box } from "#report/tracks/track.js";

const HEIGHT = 32;
/** How near to an edge of the view a drag must start to move that edge, in pixels. */
const GRIP = 4;

/** @param {number} width */
function wholeBox(width, offset = 0) {
  return new Box(WHOLE.from - offset, WHOLE.to - offset, width, 0, HEIGHT, true);
}

/** Adds each pool's use, as a part of its peak. @param {Float64Array} columns @param {number} width */
function addUseOfPools(columns, width) {
  for (const { pool, group, history } of wholeTracks().poolTracks.map((it) => it.track)) {
    if (!pool.hasBlocks || !pool.peak) continue;
    eachStep(wholeBox(width, group.offset), pool.time, group.end, (left, right, next, stop) => {
      const level = history.level[highest(history.level, Math.max(0, next - 1), stop)];
      for (let x = left; x < right; x++) columns[x] += level / pool.peak;
    });
  }
}

/** @param {Scene} scene @param {number} width */
export function paintOverview(scene, width) {
  const { entries, laneTracks, poolTracks } = wholeTracks();
  scene.clear(width, HEIGHT);
  const busy = new Float64Array(Math.ceil(width) + 1);
  for (const { lanes, rows, group, gaps } of laneTracks.map((it) => it.track)) {
    const own = coverage(
      lanes,
      rows.filter((row) => row !== gaps),
      wholeBox(width, group.offset),
    );
    for (let x = 0; x < width; x++) busy[x] += own[x];
  }
  if (laneTracks.length === 0) addUseOfPools(busy, width);
  paintCoverage(scene, wholeBox(width), busy, mix(colour("series-0"), colour("background"), 0.5));
  for (const { data, group } of entries) {
    if (data.kind !== "gauge" || !data.capacity) continue;
    const box = wholeBox(width, group.offset);
    const full = usable(data);
    for (let index = 0; index < data.level.length; index++) {
      if (data.level[index] < full) continue;
      const x = box.x(group.samples.time[data.sample[index]]);
      scene.box(x - 1, x + 1, 0, 4, colour("bad"));
    }
  }
  for (const { pool, group } of poolTracks.map((it) => it.track)) {
    const box = wholeBox(width, group.offset);
    for (const [mark, moment] of pool.marks.moment.entries()) {
      const x = box.x(pool.time[moment]);
      if (pool.marks.kind[mark] === FAILED) scene.box(x - 1, x + 1, 0, 4, colour("bad"));
    }
  }
  return scene;
}

/** Fades what is out of view. @param {Scene} scene @param {HTMLCanvasElement} canvas */
export function showOverview(scene, canvas) {
  const context = scene.show(canvas);
  if (state.view === WHOLE) return canvas;
  const [left, right] = [state.view.from, state.view.to].map((it) => wholeBox(scene.width).x(it));
  context.globalAlpha = 0.65;
  context.fillStyle = cssColour("panel");
  context.fillRect(0, 0, left, HEIGHT);
  context.fillRect(right, 0, scene.width, HEIGHT);
  context.globalAlpha = 1;
  context.strokeStyle = context.fillStyle = cssColour("accent");
  context.strokeRect(left, 0.5, right - left, HEIGHT - 1);
  for (const x of [left - 3, right]) context.fillRect(x, 9, 3, HEIGHT - 18);
  return canvas;
}

const scene = new Scene();
const canvas = element("canvas", { role: "img", ariaLabel: "The overview" });
const holder = element("div", {}, canvas);
export const overview = element("div", "overview", element("div", "corner", "Overview"), holder);

canvas.onpointerdown = (down) => {
  const box = wholeBox(scene.width);
  const timeOf = (/** @type {PointerEvent} */ it) =>
    box.time(it.clientX - canvas.getBoundingClientRect().left);
  const [{ from, to }, start, grip] = [state.view, timeOf(down), GRIP * box.perPixel];
  const isZoomed = state.view !== WHOLE;
  const isNarrow = to - from < 4 * grip;
  const edge = isZoomed && !isNarrow && [from, to].find((it) => Math.abs(it - start) < grip);
  const isInside = isZoomed && start > from - grip && start < to + grip;
  const anchor = edge === from ? to : edge === to ? from : start;
  /** @param {PointerEvent} move */
  const follow = (move) => {
    const now = timeOf(move);
    if (isInside && anchor === start) show(from + now - start, to + now - start);
    else show(Math.min(anchor, now), Math.max(anchor, now));
  };
  drag(down, follow, () => show(start - (to - from) / 2, start + (to - from) / 2));
};

const repaint = () => showOverview(paintOverview(scene, holder.clientWidth), canvas);
new ResizeObserver(repaint).observe(holder);
watch(["theme", "reports"], oncePerFrame(repaint));
watch(
  ["view"],
  oncePerFrame(() => showOverview(scene, canvas)),
);
