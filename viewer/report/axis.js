// The ruler, whose ticks are also the grid of the tracks.

import { count, instant, roundStep } from "#common/format.js";
import { textWidth } from "#common/text.js";
import { colour, cssColour } from "#common/theme.js";
import { isUntimed, recordStep } from "#report/report.js";
import { chipSpan, drawChip } from "#report/scene.js";

/** @import { Scene } from "#report/scene.js" */
/** @import { Box } from "#report/tracks/track.js" */

export const AXIS_NAME = isUntimed ? "Record order" : "Time";
export const RULER_HEIGHT = 20;
/** In pixels. */
const [SPACING, INDENT] = [100, 4];
/** A narrow ruler has room for this many steps, unless their labels are too long. */
const FEWEST_STEPS = 5;

/** The least distance between ticks, in pixels. @param {Box} box */
function spacingOf({ width, to, perPixel }) {
  const close = Math.min(SPACING, width / FEWEST_STEPS);
  const label = isUntimed ? count(to / recordStep) : instant(to, close * perPixel);
  return Math.max(close, textWidth(label) + 3 * INDENT);
}

/** @param {Box} box */
export function ticksOf(box) {
  const step = Math.max(isUntimed ? recordStep : 1, roundStep(spacingOf(box) * box.perPixel));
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
    if (x + INDENT + textWidth(text) < box.width)
      scene.text(text, x + INDENT, box.top + 11, cssColour("faint"));
  }
  scene.box(0, box.width, bottom - 1, bottom, colour("rule"));
}

/**
 * Text on the ruler. The ticks' labels that it touches are wiped, since part of a number misleads.
 * @param {CanvasRenderingContext2D} context @param {Box} box @param {string} text
 * @param {number} middle @param {string} back The name of its patch's colour.
 */
export function drawOnRuler(context, box, text, middle, back) {
  const x = middle - textWidth(text) / 2 - INDENT;
  const [left, right] = chipSpan(text, x, box.width);
  context.fillStyle = cssColour("panel");
  for (const tick of ticksOf(box)) {
    const [start, width] = [tick.x + INDENT - 1, textWidth(tick.text) + 2];
    if (start < right && start + width > left) context.fillRect(start, 2, width, RULER_HEIGHT - 3);
  }
  drawChip(context, text, x, RULER_HEIGHT / 2, box.width, "background", back);
}
