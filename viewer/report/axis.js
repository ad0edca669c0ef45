// The ruler, whose ticks are also the grid of the tracks.

import { count, instant, roundStep } from "#common/format.js";
import { colour, cssColour } from "#common/theme.js";
import { isUntimed, recordStep } from "#report/report.js";

/** @import { Scene } from "#report/scene.js" */
/** @import { Box } from "#report/tracks/track.js" */

export const AXIS_NAME = isUntimed ? "Record order (no timestamps)" : "Time";
export const RULER_HEIGHT = 20;
/** In pixels. */
const LEAST_SPACING = 100;

/** @param {Box} box */
export function ticksOf(box) {
  const step = Math.max(isUntimed ? recordStep : 1, roundStep(LEAST_SPACING * box.perPixel));
  const first = Math.max(0, Math.ceil(box.from / step));
  const length = Math.max(0, Math.min(box.width, Math.floor(box.to / step) + 1 - first));
  return Array.from({ length }, (_, index) => {
    const time = (first + index) * step;
    const text = isUntimed ? count(time / recordStep) : instant(time, step, box.to);
    return { x: Math.round(box.x(time)), text: time === 0 ? "0" : text };
  });
}

/** @param {Scene} scene @param {Box} box */
export function paintRuler(scene, box) {
  const bottom = box.top + box.height;
  scene.box(0, box.width, box.top, bottom, colour("panel"));
  for (const { x, text } of ticksOf(box)) {
    scene.box(x, x + 1, box.top + 5, bottom, colour("rule"));
    if (x + 7 * text.length < box.width) scene.text(text, x + 4, box.top + 11, cssColour("faint"));
  }
  scene.box(0, box.width, bottom - 1, bottom, colour("rule"));
}
