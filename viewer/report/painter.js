// Draws the tracks, for the screen and for a saved picture alike.

import { element } from "#common/dom.js";
import { colour, cssColour } from "#common/theme.js";
import { paintRuler, RULER_HEIGHT, ticksOf } from "#report/axis.js";
import { boxOf, flip, layout } from "#report/layout.js";
import { lengthOf, moment } from "#report/report.js";
import { drawChip, textWidth } from "#report/scene.js";
import { state } from "#report/state.js";
import { Box } from "#report/tracks/track.js";

/** @import { Strip } from "#report/layout.js" */
/** @import { Scene } from "#report/scene.js" */
/** @import { Item } from "#report/state.js" */

/** A track lower than this has room for its name alone. */
const LEAST_WITH_CAPTION = 50;

/** The view, as the ruler has it. @param {number} width */
function axisBox(width) {
  return new Box(state.view.from, state.view.to, width, 0, RULER_HEIGHT);
}

/** The strips that are in sight under the ruler, each with its box. @param {Scene} scene @param {number} scroll */
export function stripsIn({ width, height }, scroll) {
  const isInSight = (/** @type {Strip} */ it) =>
    it.top + it.height > scroll && it.top < scroll + height;
  return layout.strips
    .filter(isInSight)
    .map((it) => ({ ...it, box: boxOf(it, width, scroll - RULER_HEIGHT) }));
}

/** @param {Scene} scene @param {ReturnType<typeof stripsIn>} strips One group's. */
function paintMarkers(scene, strips) {
  const [{ group, box }, last] = [strips[0], strips[strips.length - 1].box];
  // Over a curve there is a free line for the names, where over lanes they would hide a bar.
  const roomy = strips.find((it) => it.box.top >= RULER_HEIGHT && (!it.track || it.track.readout));
  const y = roomy?.box.labelY ?? Math.max(box.labelY, RULER_HEIGHT + 9);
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

/** @param {Scene} scene @param {number} scroll */
export function paintTracks(scene, scroll) {
  const axis = axisBox(scene.width);
  const foot = layout.height - scroll + RULER_HEIGHT;
  for (const { x } of ticksOf(axis)) scene.box(x, x + 1, 0, foot, colour("grid"));
  const strips = stripsIn(scene, scroll);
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
  // Labels of what is scrolled under the ruler must not show through it.
  const labels = scene.drawings.splice(0);
  paintRuler(scene, axis);
  scene.drawings.push((context) =>
    underRuler(context, scene, () => {
      for (const draw of labels) draw(context);
    }),
  );
}

/** @param {CanvasRenderingContext2D} context @param {Scene} scene @param {() => void} draw */
function underRuler(context, { width, height }, draw) {
  context.save();
  context.beginPath();
  context.rect(0, RULER_HEIGHT, width, height);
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
    const text = lengthOf(to - from);
    const x = (left + right - textWidth(text)) / 2 - 4;
    if (right > 0 && left < width) drawChip(context, text, x, 10, width, "background", "accent");
  }
  underRuler(context, scene, () => {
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
      context.strokeRect(
        inSight(left) - 0.5,
        top - 0.5,
        inSight(right) - inSight(left) + 1,
        bottom - top + 1,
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
  drawChip(context, time, x - textWidth(time) / 2 - 4, 10, width, "background", "text");
  for (const { track, group, box } of stripsIn(scene, scroll)) {
    const at = box.time(x);
    const text = at >= group.start && at <= group.end && track?.readout?.(at);
    const y = box.top + box.height / 2;
    if (text && y > RULER_HEIGHT + 7) drawChip(context, text, beside(text), y, width, "text");
  }
}

/** Each strip's name, which folds it. */
export function stripNames() {
  return layout.strips.map(({ key, group, track, height, isFolded }) => {
    const name = track?.name ?? group.title;
    const ariaExpanded = String(!isFolded);
    const fold = element("button", { title: name, ariaExpanded, onclick: () => flip(key) }, name);
    fold.dataset.key = key;
    if (isFolded && track?.badge)
      fold.prepend(element("span", { className: "badge", ariaHidden: "true" }, track.badge));
    const caption = track && height >= LEAST_WITH_CAPTION ? track.caption() : [];
    const made = element(
      "div",
      track ? "strip" : "strip heading",
      element("div", {}, fold, ...caption),
    );
    made.style.height = `${height}px`;
    return made;
  });
}
