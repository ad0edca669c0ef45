// Draws the tracks, for the screen and for a saved picture alike.

import { textWidth } from "#common/text.js";
import { colour, cssColour } from "#common/theme.js";
import { paintAllArrows, paintPickedArrows } from "#report/arrows.js";
import { drawOnRuler, paintRuler, RULER_HEIGHT, ticksOf } from "#report/axis.js";
import { boxOf, layout } from "#report/layout.js";
import { stuckHeight } from "#report/navigate.js";
import { lengthOf, moment } from "#report/report.js";
import { drawChip } from "#report/scene.js";
import { state } from "#report/state.js";
import { Box } from "#report/tracks/track.js";

/** @import { Strip } from "#report/layout.js" */
/** @import { Drawing, Scene } from "#report/scene.js" */
/** @import { Item } from "#report/state.js" */

/** The view, as the ruler has it. @param {number} width */
function axisBox(width) {
  return new Box(state.view.from, state.view.to, width, 0, RULER_HEIGHT);
}

/** @param {Strip} strip @param {number} width @param {number} scroll */
function boxUnderRuler(strip, width, scroll) {
  return boxOf(strip, width, (strip.top < stuckHeight() ? 0 : scroll) - RULER_HEIGHT);
}

/**
 * The strips that are in sight, each with its box and with the height above which it is covered.
 * The pinned ones come last, since they cover the others.
 * @param {Scene} scene @param {number} scroll
 */
export function stripsIn({ width, height }, scroll) {
  const stuck = stuckHeight();
  const isInSight = (/** @type {Strip} */ it) =>
    it.top + it.height > scroll + stuck && it.top < scroll + height;
  return [...layout.strips.filter(isInSight), ...layout.strips.filter((it) => it.top < stuck)].map(
    (it) => ({
      ...it,
      box: boxUnderRuler(it, width, scroll),
      cover: RULER_HEIGHT + (it.top < stuck ? 0 : stuck),
    }),
  );
}

/** @param {Scene} scene @param {ReturnType<typeof stripsIn>} strips One group's. */
function paintMarkers(scene, strips) {
  const [{ group, box, cover }, last] = [strips[0], strips[strips.length - 1].box];
  // Over a curve there is a free line for the names, where over lanes they would hide a bar.
  const roomy = strips.find((it) => it.box.top >= cover && (!it.track || it.track.readout));
  const y = roomy?.box.labelY ?? Math.max(box.labelY, cover + 9);
  const bottom = Math.min(last.top + last.height, scene.height);
  let taken = 0;
  for (const { time, name } of group.markers.toSorted((one, other) => one.time - other.time)) {
    const x = Math.round(box.x(time));
    if (x < 0 || x > box.width) continue;
    for (let top = Math.max(0, box.top); top < bottom; top += 6) {
      scene.box(x, x + 1, top, Math.min(top + 4, bottom), colour("text"));
    }
    const width = textWidth(name) + 10;
    const left = x + width > box.width ? x - width : x + 2;
    scene.chip(name, left, left < taken ? y + 15 : y, "text");
    taken = left + width;
  }
}

/**
 * Returns what draws their labels, which must not show through what covers the strips.
 * @param {Scene} scene @param {ReturnType<typeof stripsIn>} strips @param {number} foot
 * @returns {Drawing}
 */
function paintStrips(scene, strips, foot) {
  for (const { x } of ticksOf(axisBox(scene.width))) scene.box(x, x + 1, 0, foot, colour("grid"));
  for (const { track, box } of strips) {
    const bottom = box.top + box.height;
    if (track) track.paint(scene, box);
    else scene.box(0, box.width, box.top, bottom, colour("panel"));
    scene.box(0, box.width, bottom - 1, bottom, colour("rule"));
  }
  for (const group of new Set(strips.map((it) => it.group))) {
    paintMarkers(
      scene,
      strips.filter((it) => it.group === group),
    );
  }
  const labels = scene.drawings.splice(0);
  return (context) =>
    below(strips[0]?.cover ?? 0, context, scene, () => {
      for (const draw of labels) draw(context);
    });
}

/** @param {Scene} scene @param {number} scroll */
export function paintTracks(scene, scroll) {
  const [strips, stuck] = [stripsIn(scene, scroll), stuckHeight()];
  const scrolled = strips.filter((it) => it.top >= stuck);
  const labels = [paintStrips(scene, scrolled, layout.height - scroll + RULER_HEIGHT)];
  if (stuck > 0) {
    const foot = RULER_HEIGHT + stuck;
    scene.box(0, scene.width, 0, foot, colour("background"));
    labels.push(paintStrips(scene, strips.slice(scrolled.length), foot));
    scene.box(0, scene.width, foot - 1, foot, colour("accent"));
  }
  paintRuler(scene, axisBox(scene.width));
  const place = (/** @type {Strip} */ strip) => boxUnderRuler(strip, scene.width, scroll);
  /** They go under the labels. @type {Drawing} */
  const arrows = (context) =>
    below(RULER_HEIGHT, context, scene, () => paintAllArrows(context, scene.width, place));
  scene.drawings.push(arrows, ...labels);
}

/** @param {number} top @param {CanvasRenderingContext2D} context @param {Scene} scene @param {() => void} draw */
function below(top, context, { width, height }, draw) {
  context.save();
  context.beginPath();
  context.rect(0, top, width, height);
  context.clip();
  draw();
  context.restore();
}

/**
 * Shades the selected range, and outlines the selected item and the one under the pointer. A selected
 * moment gets a line down all tracks.
 * @param {CanvasRenderingContext2D} context @param {Scene} scene @param {number} scroll
 * @param {Item | null} [hovered]
 */
export function paintSelection(context, scene, scroll, hovered) {
  const { width, height } = scene;
  const inSight = (/** @type {number} */ x) => Math.max(-5, Math.min(x, width + 5));
  if (state.range) {
    const { from, to } = state.range;
    const [left, right] = [from, to].map((time) => inSight(axisBox(width).x(time)));
    context.fillStyle = cssColour("accent");
    for (const x of [left, right]) context.fillRect(Math.round(x), 0, 1, height);
    context.globalAlpha = 0.12;
    context.fillRect(left, 0, right - left, height);
    context.globalAlpha = 1;
    if (right > 0 && left < width)
      drawOnRuler(context, axisBox(width), lengthOf(to - from), (left + right) / 2, "accent");
  }
  below(RULER_HEIGHT, context, scene, () => {
    paintPickedArrows(context, width, (strip) => boxUnderRuler(strip, width, scroll));
    context.strokeStyle = cssColour("text");
    for (const item of [hovered, state.picked]) {
      const strip = item && stripsIn(scene, scroll).find((it) => it.id === item.track);
      const outline = item && strip?.track?.outline(strip.box, item.index);
      if (!strip || !outline) continue;
      const [left, right, top, bottom] = outline;
      const { start, end } = strip.track?.describe(item.index) ?? {};
      if (item === state.picked && start !== undefined && start === end) {
        context.fillStyle = cssColour("accent");
        context.fillRect(Math.floor(inSight(strip.box.x(start))), 0, 1, height);
      }
      context.lineWidth = item === state.picked ? 2 : 1;
      const [x, wide] = [inSight(left) - 0.5, inSight(right) - inSight(left) + 1];
      below(strip.cover, context, scene, () =>
        context.strokeRect(x, top - 0.5, wide, bottom - top + 1),
      );
    }
  });
}

/**
 * A line down all tracks, with the time and each curve's value.
 * @param {CanvasRenderingContext2D} context @param {Scene} scene @param {number} scroll @param {number} x
 */
export function paintCrosshair(context, scene, scroll, x) {
  const { width, height } = scene;
  const axis = axisBox(width);
  /** The tooltip is on the right. @param {string} text */
  const beside = (text) => (x < textWidth(text) + 16 ? x + 5 : x - textWidth(text) - 12);
  context.fillStyle = cssColour("faint");
  context.fillRect(Math.floor(x), RULER_HEIGHT, 1, height);
  const time = moment(Math.max(0, axis.time(x)), undefined, axis.perPixel);
  drawOnRuler(context, axis, time, x, "text");
  for (const { track, group, box, cover } of stripsIn(scene, scroll)) {
    const at = box.time(x);
    const text = at >= group.start && at <= group.end && track?.readout?.(at);
    const y = box.top + box.height / 2;
    if (text && y > cover + 7) drawChip(context, text, beside(text), y, width, "text");
  }
}
