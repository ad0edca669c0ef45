// An area of a canvas with two axes, and the labels around it.

import { cssColour } from "#common/theme.js";

/** @import { Axis, Point } from "#sweep/figure.js" */
/** @typedef {{left: number, top: number, right: number, bottom: number}} Area */
/** @typedef {{colour: string, width: number, dash?: number[]}} Pen */

const TICK = 4;
const GAP = 8;
/** What the labels of `x` take below the area. */
export const FOOT = 22;

/** @param {number} position */
function onPixel(position) {
  return Math.round(position * devicePixelRatio) / devicePixelRatio;
}

/** What the labels of `y` take on the left. @param {CanvasRenderingContext2D} context @param {Axis} y */
export function margin(context, y) {
  return Math.max(0, ...y.ticks.map((tick) => context.measureText(tick.label).width)) + GAP + 1;
}

export class PlotArea {
  /** @param {CanvasRenderingContext2D} context @param {Area} area @param {Axis} x @param {Axis} y */
  constructor(context, area, x, y) {
    this.context = context;
    this.area = area;
    this.x = x;
    this.y = y;
  }

  /** In pixels. @param {Point} point @returns {Point} */
  at([x, y]) {
    const { left, top, right, bottom } = this.area;
    /** @param {number} value @param {Axis} axis */
    const share = (value, { from, to }) => Math.min(1, Math.max(0, (value - from) / (to - from)));
    return [left + share(x, this.x) * (right - left), bottom - share(y, this.y) * (bottom - top)];
  }

  /** The point under a pixel, if that is in the area. @param {Point} pixel @returns {Point | undefined} */
  under([x, y]) {
    const { left, top, right, bottom } = this.area;
    if (x < left || x >= right || y <= top || y > bottom) return undefined;
    /** @param {number} share @param {Axis} axis */
    const value = (share, { from, to }) => from + share * (to - from);
    return [
      value((x - left) / (right - left), this.x),
      value((bottom - y) / (bottom - top), this.y),
    ];
  }

  /** On whole pixels, and at least one each way. @param {Point} from @param {Point} to @returns {Area} */
  box(from, to) {
    const [[left, bottom], [right, top]] = [from, to].map((it) => this.at(it).map(onPixel));
    const pixel = 1 / devicePixelRatio;
    return {
      left,
      bottom,
      right: Math.max(right, left + pixel),
      top: Math.min(top, bottom - pixel),
    };
  }

  /** @param {Point} from The lower left. @param {Point} to @param {string} style */
  fill(from, to, style) {
    const { left, top, right, bottom } = this.box(from, to);
    this.context.fillStyle = style;
    this.context.fillRect(left, top, right - left, bottom - top);
  }

  /** @param {Point[][]} lines */
  trace(lines) {
    this.context.beginPath();
    for (const line of lines) {
      this.context.moveTo(...this.at(line[0]));
      for (const point of line) this.context.lineTo(...this.at(point));
    }
  }

  /** As one shape, so that no seam shows between them. @param {Point[][]} polygons @param {string} style */
  polygons(polygons, style) {
    this.trace(polygons);
    this.context.fillStyle = style;
    this.context.fill();
  }

  /** @param {Point[][]} lines @param {Pen} pen */
  lines(lines, { colour, width, dash = [] }) {
    this.trace(lines);
    Object.assign(this.context, {
      strokeStyle: cssColour(colour),
      lineWidth: width,
      lineJoin: "round",
    });
    this.context.setLineDash(dash);
    this.context.stroke();
  }

  /** Goes under the data. */
  grid() {
    const { x, y } = this;
    for (const { at } of x.ticks) this.fill([at, y.from], [at, y.to], cssColour("grid"));
    for (const { at } of y.ticks) this.fill([x.from, at], [x.to, at], cssColour("grid"));
  }

  /** The border and the labels of `y`. It goes over the data. */
  frame() {
    const { context, x, y } = this;
    const { left, top, right, bottom } = this.box([x.from, y.from], [x.to, y.to]);
    Object.assign(context, { strokeStyle: cssColour("rule"), lineWidth: 1, textAlign: "right" });
    context.setLineDash([]);
    context.strokeRect(left - 0.5, top - 0.5, right - left + 1, bottom - top + 1);
    context.fillStyle = cssColour("faint");
    for (const tick of y.ticks) {
      const [, middle] = this.at([x.from, tick.at]);
      context.fillRect(left - TICK, onPixel(middle), TICK, 1);
      context.fillText(tick.label, left - GAP, middle);
    }
  }

  /** Labels that would collide are left out. */
  labelX() {
    const { context, area } = this;
    Object.assign(context, { fillStyle: cssColour("faint"), textAlign: "left" });
    let takenTo = -GAP;
    for (const tick of this.x.ticks) {
      const [middle] = this.at([tick.at, this.y.from]);
      context.fillRect(onPixel(middle), area.bottom, 1, TICK);
      const { width } = context.measureText(tick.label);
      const left = Math.max(0, Math.min(middle - width / 2, area.right - width));
      if (left < takenTo + GAP) continue;
      context.fillText(tick.label, left, area.bottom + 14);
      takenTo = left + width;
    }
  }
}
