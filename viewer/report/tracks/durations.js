// How long things took, frame by frame: as a band from p50 to p99, and as a heatmap.

import { element } from "#common/dom.js";
import { count, duration } from "#common/format.js";
import { colour, css, cssColour, heat, mix } from "#common/theme.js";
import { highest, lastUpTo } from "#report/columns.js";
import { moment } from "#report/report.js";
import { legend } from "#report/tracks/track.js";

/** @import { Scene } from "#report/scene.js" */
/** @import { Band, Column, Group, Heatmap } from "#report/types.js" */
/** @import { Box, Outline, Track } from "#report/tracks/track.js" */

/** Or -1. @param {Column} frames @param {number} time */
function frameAt(frames, time) {
  const frame = lastUpTo(frames, time);
  return frame < frames.length - 1 ? frame : -1;
}

/** @param {Column} frames @param {number} frame */
function extentOf(frames, frame) {
  const [start, end] = frames.subarray(frame);
  return { start, end, text: `${moment(start)} to ${moment(end)}` };
}

/** @param {Scene} scene @param {Box} box @param {number} low @param {number} high */
function paintEnds(scene, box, low, high) {
  if (box.isFolded) return;
  const text = low > 0 ? `${duration(low)} to ${duration(high)}, log scale` : duration(high);
  scene.text(text, 4, box.labelY, cssColour("faint"));
}

/** @param {Band} band @param {Group} group @returns {Track} */
export function bandTrack({ name, frames, p50, p99, ends, isLog }, group) {
  const [least, high] = ends.map((ns) => Math.max(1, ns));
  const part = (/** @type {number} */ ns) =>
    isLog ? Math.log(Math.max(ns, least) / least) / Math.log(high / least) : ns / high;
  /** @param {Box} box @param {number} frame @returns {Outline} */
  const outline = (box, frame) => {
    const [top, bottom] = [p99, p50].map((it) => box.y(part(it[frame])));
    return [box.x(frames[frame]), box.x(frames[frame + 1]), top, bottom + 1];
  };
  const filledAt = (/** @type {number} */ time) => {
    const frame = frameAt(frames, time);
    return Number.isFinite(p50[frame]) ? frame : -1;
  };
  /** Faint lines lead the eye from one filled frame to the next. @param {CanvasRenderingContext2D} context @param {Box} box */
  function bridgeEmptyFrames(context, box) {
    const filled = [...p50.keys()].filter((frame) => !Number.isNaN(p50[frame]));
    context.beginPath();
    for (const [index, frame] of filled.slice(1).entries()) {
      if (frame === filled[index] + 1) continue;
      const [before, after] = [outline(box, filled[index]), outline(box, frame)];
      context.moveTo(before[1], before[3]);
      context.lineTo(after[0], after[3]);
    }
    context.strokeStyle = css(mix(colour("series-0"), colour("background"), 0.6));
    context.stroke();
  }
  return {
    name,
    group,
    height: 74,
    size: p50.length,
    caption: () => [
      legend([
        ["p50", "series-0"],
        ["p99", "series-1"],
      ]),
    ],
    paint(scene, box) {
      const between = mix(colour("series-1"), colour("background"), 0.8);
      for (const frame of p50.keys()) {
        if (Number.isNaN(p50[frame])) continue;
        const [left, end, top, bottom] = outline(box, frame);
        const right = Math.max(end, left + 1);
        scene.box(left, right, top, bottom, between);
        scene.box(left, right, top - 1, top + 1, colour("series-1"));
        scene.box(left, right, bottom - 1, bottom + 1, colour("series-0"));
      }
      scene.drawings.push((context) => bridgeEmptyFrames(context, box));
      paintEnds(scene, box, isLog ? least : 0, high);
    },
    itemAt: (box, x) => filledAt(box.time(x)),
    outline,
    describe(frame) {
      const { start, end, text } = extentOf(frames, frame);
      const show = (/** @type {Column} */ of) => of[frame] >= 0 && duration(of[frame]);
      return {
        title: name,
        start,
        end,
        fields: [
          ["p50", show(p50)],
          ["p99", show(p99)],
          ["over", text],
        ],
      };
    },
    readout(time) {
      const frame = filledAt(time);
      return frame < 0 ? "" : `${duration(p50[frame])} – ${duration(p99[frame])}`;
    },
  };
}

/** @param {Heatmap} heatmap @param {Group} group @returns {Track} */
export function heatmapTrack({ name, frames, edges, counts }, group) {
  const bins = edges.length - 1;
  // Or a handful would look as hot as it gets.
  const most = Math.max(10, counts[highest(counts)]);
  /** @param {Box} box @param {number} cell @returns {Outline} */
  const outline = (box, cell) => {
    const [frame, bin] = [Math.floor(cell / bins), cell % bins];
    const [left, right] = [box.x(frames[frame]), box.x(frames[frame + 1])];
    const top = box.y((bin + 1) / bins);
    return [left, Math.max(right, left + 1), top, Math.max(box.y(bin / bins), top + 1)];
  };
  return {
    name,
    group,
    height: 104,
    size: counts.length,
    caption: () => [
      element("span", "legend", "1", element("i", "ramp"), count(most)),
      element("span", {}, "how many in a cell"),
    ],
    paint(scene, box) {
      const shades = Array.from({ length: 33 }, (_, shade) => heat(shade / 32));
      for (let cell = 0; cell < counts.length; cell++) {
        if (counts[cell] === 0) continue;
        const shade = Math.round((32 * Math.log(1 + counts[cell])) / Math.log(1 + most));
        scene.box(...outline(box, cell), shades[shade]);
      }
      paintEnds(scene, box, edges[0], edges[bins]);
    },
    itemAt(box, x, y) {
      const frame = frameAt(frames, box.time(x));
      const bin = Math.floor((bins * (box.y(0) - y)) / (box.y(0) - box.y(1)));
      return frame >= 0 && bin >= 0 && bin < bins ? frame * bins + bin : -1;
    },
    outline,
    describe(cell) {
      const { start, end, text } = extentOf(frames, Math.floor(cell / bins));
      const took = `${duration(edges[cell % bins])} to ${duration(edges[(cell % bins) + 1])}`;
      return {
        title: name,
        start,
        end,
        fields: [
          ["count", count(counts[cell])],
          ["that took", took],
          ["ending", text],
        ],
      };
    },
  };
}
