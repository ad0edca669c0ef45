// One plot with its heading, legend and tooltip.

import { element, fieldList, prepareCanvas } from "#common/dom.js";
import { hideTooltip, onPoint, showTooltip } from "#common/tooltip.js";
import { FOOT } from "#sweep/plot.js";

/** @import { Child, Fields } from "#common/dom.js" */
/** @import { Point } from "#sweep/figure.js" */
/** @import { Area, PlotArea } from "#sweep/plot.js" */

/**
 * @typedef {object} Spot What the pointer is on.
 * @property {string} title
 * @property {Fields} fields
 * @property {[Point, Point]} corners The lower left and the upper right.
 * @property {() => void} [pick] What a click does.
 */

/**
 * @typedef {object} Content
 * @property {string} kind The panel's class.
 * @property {string} title
 * @property {Child[]} legend
 * @property {number} height
 * @property {Child[]} foot What goes below the labels of `x`.
 * @property {(context: CanvasRenderingContext2D, area: Area) => PlotArea} draw
 * @property {(point: Point) => Spot | undefined} spot
 */

/** Room for the topmost label. */
const HEAD = 7;

/** @param {string} kind The swatch's class. @param {string} name */
export function swatch(kind, name) {
  return element("span", "faint", element("i", `swatch ${kind}`), name);
}

/** @param {Content} content @param {number} width */
export function panel({ kind, title, legend, height, foot, draw, spot }, width) {
  const canvas = element("canvas", { role: "img", ariaLabel: title });
  const context = prepareCanvas(canvas, width, HEAD + height + FOOT);
  const plot = draw(context, { left: 0, top: HEAD, right: width - 1, bottom: HEAD + height });
  const marker = element("div", { className: "marker", hidden: true });

  /** @param {MouseEvent} pointer */
  const under = ({ offsetX, offsetY }) => {
    const point = plot.under([offsetX, offsetY]);
    return point && spot(point);
  };
  const leave = () => {
    marker.hidden = true;
    hideTooltip();
  };
  /** @param {MouseEvent} pointer */
  const point = (pointer) => {
    const found = under(pointer);
    canvas.style.cursor = found?.pick ? "pointer" : "";
    if (!found) return leave();
    const { left, top, right, bottom } = plot.box(...found.corners);
    marker.style.cssText = `left: ${left}px; top: ${top}px; width: ${right - left}px; height: ${bottom - top}px`;
    marker.hidden = false;
    showTooltip(pointer, [element("b", {}, found.title), fieldList(found.fields)]);
  };
  onPoint(canvas, point, leave);
  canvas.onclick = (pointer) => under(pointer)?.pick?.();

  const heading = element("header", {}, element("h2", {}, title), ...legend);
  const footer = element("footer", "faint", ...foot);
  const made = element("section", kind, heading, element("div", "plot", canvas, marker), footer);
  made.style.setProperty("--indent", `${plot.area.left}px`);
  made.style.width = `${width}px`;
  return made;
}
