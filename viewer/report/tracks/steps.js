// Draws and searches step functions.

import { textWidth } from "#common/text.js";
import { colour, cssColour, mix } from "#common/theme.js";
import { firstFrom, highest, lastUpTo } from "#report/columns.js";

/** @import { Scene } from "#report/scene.js" */
/** @import { Box, Outline, Series } from "#report/tracks/track.js" */

/** How near the pointer must be to a point, in pixels. */
const REACH = 4;

/**
 * Visits each column of pixels that has points, and each flat stretch between such columns.
 * @param {Box} box @param {Float64Array} time @param {number} end Where the last step stops.
 * @param {(left: number, right: number, next: number, stop: number) => void} visit
 *   The points from `next` to before `stop` lie there, and the one before them leads in.
 */
export function eachStep(box, time, end, visit) {
  let next = firstFrom(time, box.from);
  const last = Math.min(box.width, Math.floor(box.x(end)) + 1);
  for (let x = 0; x < last; ) {
    const stop = firstFrom(time, box.time(x + 1), next);
    const nextX = next < time.length ? Math.floor(box.x(time[next])) : last;
    const right = Math.min(last, stop > next ? x + 1 : Math.max(x + 1, nextX));
    if (stop > 0) visit(x, right, next, stop);
    [x, next] = [right, stop];
  }
}

/**
 * Each column of pixels spans its lowest and highest value, so no peak is too narrow to see.
 * @param {Scene} scene @param {Box} box @param {Series} series
 * @param {{ceiling: number, end: number, paint: string, isFilled?: boolean, alarm?: number}} options
 *   The curve stops at `end`, and is red from `alarm` up.
 */
export function paintSteps(scene, box, { time, value, isGap }, options) {
  const { ceiling, end, isFilled, alarm = Infinity } = options;
  const [line, background, bad] = [options.paint, "background", "bad"].map(colour);
  const [area, spread] = [0.8, 0.5].map((part) => mix(line, background, part));
  const foot = box.y(0) + 1;
  eachStep(box, time, end, (x, right, next, stop) => {
    if (next === stop && isGap?.(next - 1)) return;
    let low = value[Math.max(0, next - 1)];
    let high = low;
    for (let index = next; index < stop; index++) {
      if (value[index] > high) high = value[index];
      else if (value[index] < low) low = value[index];
    }
    const [top, bottom] = [box.y(high / ceiling), box.y(low / ceiling) + 1];
    const isDense = stop - next > 1;
    if (isFilled) scene.box(x, right, bottom, foot, area);
    scene.box(x, right, top, bottom, isDense ? spread : line);
    scene.box(x, right, top - (high >= alarm ? 1 : 0), top + 1, high >= alarm ? bad : line);
  });
}

/**
 * The point nearest to the pointer; in a crowd the highest; and far from all, the one in force.
 * @param {Box} box @param {Series} series @param {number} ceiling @param {number} x @param {number} y
 */
export function pointAt(box, { time, value, end = Infinity, isGap }, ceiling, x, y) {
  const [first, stop] = [-REACH, REACH].map((away) => firstFrom(time, box.time(x + away)));
  if (first === stop) return box.time(x) > end || isGap?.(first - 1) ? -1 : first - 1;
  if (stop - first > 4 * REACH) return highest(value, first, stop);
  const nearness = Array.from(time.subarray(first, stop), (at, index) => {
    return -Math.hypot(4 * (box.x(at) - x), box.y(value[first + index] / ceiling) - y);
  });
  return first + highest(nearness);
}

/** @param {Box} box @param {number} time @param {number} part @returns {Outline} */
export function aroundPoint(box, time, part) {
  const [x, y] = [box.x(time), box.y(part)];
  return [x - 4, x + 4, y - 3.5, y + 4.5];
}

/** @param {Series} series @param {number} time @returns {number | undefined} */
export function valueAt(series, time) {
  const index = lastUpTo(series.time, time);
  const isInGap = time > series.time[index] && series.isGap?.(index);
  return isInGap || time > (series.end ?? Infinity) ? undefined : series.value[index];
}

/**
 * The labels lie above the scale, where they can't hide a peak.
 * @param {Scene} scene @param {Box} box @param {number} ceiling @param {string} top The ceiling's text.
 * @param {{level: number, text: string} | undefined} [limit]
 */
export function paintScale(scene, box, ceiling, top, limit) {
  const isOnScale = limit !== undefined && limit.level <= ceiling;
  if (box.isFolded) return;
  if (isOnScale) scene.level(box.y(limit.level / ceiling), colour("bad"));
  const own = limit?.level === ceiling ? "" : top;
  scene.text(own, 4, box.labelY, cssColour("faint"));
  if (!limit) return;
  const x = own ? textWidth(own) + 16 : 4;
  if (isOnScale) scene.text(limit.text, x, box.labelY, cssColour("bad"));
  else {
    const long = `(${limit.text} is far above)`;
    const text = x + textWidth(long) < box.width ? long : `↑ ${limit.text}`;
    scene.text(text, x, box.labelY, cssColour("faint"));
  }
}

/** Marks each point in view, if there is room. @param {Scene} scene @param {Box} box @param {Series} series @param {number} ceiling @param {(index: number) => string} paintOf */
export function paintPoints(scene, box, { time, value }, ceiling, paintOf) {
  const [first, stop] = [firstFrom(time, box.from), lastUpTo(time, box.to) + 1];
  if (box.isFolded || stop - first > box.width) return;
  const radius = stop - first > box.width / 4 ? 1.5 : 2.5;
  for (let index = first; index < stop; index++) {
    scene.dot(
      box.x(time[index]),
      box.y(value[index] / ceiling) + 0.5,
      radius,
      colour(paintOf(index)),
    );
  }
}
