// A picture in two layers. Bars and curves are written straight into pixels, because a call to the
// canvas for each of 50,000 would take several frames. Text and outlines are drawn over them.

import { prepareCanvas } from "#common/dom.js";
import { textWidth } from "#common/text.js";
import { colour, css, cssColour } from "#common/theme.js";

/** @import { Colour } from "#common/theme.js" */
/** @typedef {(context: CanvasRenderingContext2D) => void} Drawing */

const HATCH_PERIOD = 7;

/** The sides of a chip. @param {string} text @param {number} x @param {number} width */
export function chipSpan(text, x, width) {
  const size = textWidth(text) + 8;
  const left = Math.max(2, Math.min(x, width - size - 2));
  return [left, left + size];
}

/**
 * Text on a patch of background, kept within `width`.
 * @param {CanvasRenderingContext2D} context @param {string} text
 * @param {number} x @param {number} y Of its middle. @param {number} width
 */
export function drawChip(context, text, x, y, width, tone = "faint", back = "background") {
  const [left, right] = chipSpan(text, x, width);
  context.globalAlpha = back === "background" ? 0.85 : 1;
  context.fillStyle = cssColour(back);
  context.beginPath();
  context.roundRect(left, y - 7.5, right - left, 14, 3);
  context.fill();
  context.globalAlpha = 1;
  context.fillStyle = cssColour(tone);
  context.fillText(text, left + 4, y);
}

/** All lengths are in CSS pixels. */
export class Scene {
  width = 0;
  height = 0;
  ratio = 1;
  image = new ImageData(1, 1);
  pixels = new Uint32Array(1);
  /** @type {Drawing[]} */
  drawings = [];

  /** @param {number} width @param {number} height */
  clear(width, height, ratio = devicePixelRatio) {
    const [wide, high] = [width, height].map((length) => Math.max(1, Math.round(length * ratio)));
    if (this.image.width !== wide || this.image.height !== high) {
      this.image = new ImageData(wide, high);
      this.pixels = new Uint32Array(this.image.data.buffer);
    }
    Object.assign(this, { width, height, ratio, drawings: [] });
    this.pixels.fill(colour("background"));
    return this;
  }

  /**
   * @param {number} left @param {number} right @param {number} top @param {number} bottom
   * @param {Colour} paint @param {boolean} isHatched Whether only diagonal stripes get the paint.
   */
  box(left, right, top, bottom, paint, isHatched = false) {
    const { pixels, ratio } = this;
    const stride = this.image.width;
    const x0 = Math.round(Math.min(this.width, Math.max(0, left)) * ratio) | 0;
    const x1 = Math.round(Math.min(this.width, Math.max(0, right)) * ratio) | 0;
    const y0 = Math.round(Math.min(this.height, Math.max(0, top)) * ratio) | 0;
    const y1 = Math.round(Math.min(this.height, Math.max(0, bottom)) * ratio) | 0;
    const period = Math.round(HATCH_PERIOD * ratio);
    for (let y = y0, row = y0 * stride; y < y1; y++, row += stride) {
      if (isHatched) {
        for (let x = x0; x < x1; x++) if ((x + y) % period < 1.5 * ratio) pixels[row + x] = paint;
      } else if (x1 - x0 > 16) pixels.fill(paint, row + x0, row + x1);
      else for (let x = x0; x < x1; x++) pixels[row + x] = paint;
    }
  }

  /** A dashed line across. @param {number} y @param {Colour} paint */
  level(y, paint) {
    for (let x = 0; x < this.width; x += 8) this.box(x, x + 5, y, y + 1, paint);
  }

  /** @param {number} x @param {number} y @param {number} radius @param {Colour} paint */
  dot(x, y, radius, paint) {
    this.box(x - radius, x + radius, y - 1.5, y + 1.5, paint);
    this.box(x - 1.5, x + 1.5, y - radius, y + radius, paint);
  }

  /**
   * @param {string} text @param {number} x @param {number} y Of its middle. @param {string} style
   * @param {Colour} [back] It hides the lines that would strike the text through.
   */
  text(text, x, y, style, back) {
    if (!text) return;
    this.drawings.push((context) => {
      if (back !== undefined) {
        context.fillStyle = css(back);
        context.fillRect(x - 1, y - 5, textWidth(text) + 2, 9);
      }
      context.fillStyle = style;
      context.fillText(text, x, y);
    });
  }

  /** @param {string} text @param {number} x @param {number} y @param {string} [tone] */
  chip(text, x, y, tone) {
    this.drawings.push((context) => drawChip(context, text, x, y, this.width, tone));
  }

  /** Returns the context, for what is to go on top. @param {HTMLCanvasElement} canvas */
  show(canvas) {
    const context = prepareCanvas(canvas, this.width, this.height, this.ratio);
    context.putImageData(this.image, 0, 0);
    for (const draw of this.drawings) draw(context);
    return context;
  }
}
