// What all kinds of track have in common.

import { element } from "#common/dom.js";

/** @import { Child, Fields } from "#common/dom.js" */
/** @import { Scene } from "#report/scene.js" */
/** @import { Group } from "#report/types.js" */

export const FOLDED_HEIGHT = 22;

/** Where a track is drawn, and the stretch of its group's time that is in view. */
export class Box {
  /**
   * @param {number} from @param {number} to
   * @param {number} width @param {number} top @param {number} height
   */
  constructor(from, to, width, top, height, isFolded = false) {
    this.from = from;
    this.to = to;
    this.width = width;
    this.top = top;
    this.height = height;
    this.isFolded = isFolded;
    this.perPixel = (to - from) / width;
  }

  /** The middle of the line of labels above the scale. */
  get labelY() {
    return this.top + 9;
  }

  /** @param {number} time */
  x(time) {
    return (time - this.from) / this.perPixel;
  }

  /** @param {number} x */
  time(x) {
    return this.from + x * this.perPixel;
  }

  /** The height of a value. @param {number} part From 0 at the foot of the scale to 1 at its top. */
  y(part) {
    const [above, below] = this.isFolded ? [3, 3] : [16, 4];
    return Math.round(this.top + this.height - below - part * (this.height - above - below));
  }
}

/** @typedef {{title: string, fields: Fields, start: number, end: number}} Description */
/** @typedef {[left: number, right: number, top: number, bottom: number]} Outline */

/**
 * An item is a slice, a point or a cell, and has an index.
 * @typedef {object} Track
 * @property {string} name
 * @property {Group} group
 * @property {number} height When it is not folded.
 * @property {string} [badge] What follows its name while it is folded.
 * @property {string} [panel] The one that shows its items, if that is not Selection.
 * @property {number} size How many items it has.
 * @property {() => Child[]} caption What goes under its name.
 * @property {(scene: Scene, box: Box) => void} paint
 * @property {(box: Box, x: number, y: number) => number} itemAt Or -1.
 * @property {(index: number) => Description} describe
 * @property {(box: Box, index: number) => Outline | undefined} outline
 * @property {(time: number) => string} [readout] Its value at the crosshair.
 * @property {() => Series[]} [series]
 */

/**
 * A step function.
 * @typedef {object} Series
 * @property {string} name
 * @property {string | null} unit
 * @property {Float64Array} time
 * @property {Float64Array} value
 * @property {number} [end] It has no value after this time.
 * @property {(index: number) => boolean} [isGap] Whether it has no value from that point to the next.
 */

/** @param {string} name A colour's. */
export function swatch(name) {
  const made = element("i", "swatch");
  made.style.background = `var(--${name})`;
  return made;
}

/** @param {[text: string, colour: string][]} entries */
export function legend(entries) {
  const keys = entries.map(([text, name]) => element("span", {}, swatch(name), text));
  return element("span", "legend", ...keys);
}

/**
 * A checkbox under a track's name. Its `key` keeps the focus when the names are made again.
 * @param {string} text @param {string} key @param {boolean} checked @param {() => void} onchange
 */
export function trackSwitch(text, key, checked, onchange) {
  const input = element("input", { type: "checkbox", checked, onchange });
  input.dataset.key = key;
  return element("span", "switch", element("label", {}, input, text));
}

/** Text that can be read on a colour. @param {number} paint */
export function textOn(paint) {
  const light = 0.3 * (paint & 255) + 0.59 * ((paint >> 8) & 255) + 0.11 * ((paint >> 16) & 255);
  return light > 135 ? "#101820" : "#ffffff";
}
