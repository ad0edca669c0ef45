// Finds text that a person can't read in full.

import { resize, settled } from "./chromium.js";

/** @import { Page } from "playwright-core" */
/** @typedef {{text: string, left: number, right: number, top: number, bottom: number}} Drawn */

/** In the page: makes each canvas keep, in `drawn`, the text that it now shows. */
function recordCanvasText() {
  const prototype = CanvasRenderingContext2D.prototype;
  const { fillText, fillRect, clearRect } = prototype;
  /** @this {CanvasRenderingContext2D} @param {Parameters<typeof clearRect>} area */
  prototype.clearRect = function (...area) {
    Reflect.set(this.canvas, "drawn", []);
    clearRect.apply(this, area);
  };
  /** @this {CanvasRenderingContext2D} @param {Parameters<typeof fillRect>} area */
  prototype.fillRect = function (...area) {
    const [x, y, width, height] = area.map((it) => it * this.getTransform().a);
    const shows = (/** @type {Drawn} */ it) =>
      it.left < x || it.right > x + width || it.top < y || it.bottom > y + height;
    if (this.globalAlpha === 1)
      Reflect.set(this.canvas, "drawn", Reflect.get(this.canvas, "drawn")?.filter(shows));
    fillRect.apply(this, area);
  };
  /** @this {CanvasRenderingContext2D} @param {Parameters<typeof fillText>} call */
  prototype.fillText = function (...call) {
    const [[text, x, y], ink, transform] = [call, this.measureText(call[0]), this.getTransform()];
    const [from, to] = [
      { x: x - ink.actualBoundingBoxLeft, y: y - ink.actualBoundingBoxAscent },
      { x: x + ink.actualBoundingBoxRight, y: y + ink.actualBoundingBoxDescent },
    ].map((corner) => transform.transformPoint(corner));
    const drawn = { text, left: from.x, right: to.x, top: from.y, bottom: to.y };
    if (text) Reflect.get(this.canvas, "drawn")?.push(drawn);
    fillText.apply(this, call);
  };
}

/** In the page: defines `cutIn`, which lists what is cut inside an element. */
function defineSearch() {
  const SLACK = 1.5;
  /** A bar is as wide as its data, so its label is shortened, and pointing at it gives the rest. */
  const BARS = ".tracks, .frames";

  /** Sideways nothing may leave its block, even one that scrolls. @param {Text} node @param {Element} root */
  function isCut(node, root) {
    const range = document.createRange();
    range.selectNode(node);
    const text = range.getBoundingClientRect();
    let canScroll = false;
    for (let outer = node.parentElement; outer; outer = outer.parentElement) {
      const { display, overflowY } = getComputedStyle(outer);
      const box = outer.getBoundingClientRect();
      const isBlock = display !== "inline" && display !== "contents" && box.height > 0;
      if (isBlock && (text.left < box.left - SLACK || text.right > box.right + SLACK)) return true;
      canScroll ||= overflowY === "auto" || overflowY === "scroll";
      const isOut = text.top < box.top - SLACK || text.bottom > box.bottom + SLACK;
      if (isOut && overflowY !== "visible" && !canScroll) return true;
      if (outer === root || outer.matches("dialog, .tooltip")) break;
    }
    return root === document.body && text.right > document.documentElement.clientWidth + SLACK;
  }

  /** @param {HTMLCanvasElement} canvas */
  function cutOn(canvas) {
    /** @type {Drawn[]} */
    const all = Reflect.get(canvas, "drawn") ?? [];
    const [slack, hasBars] = [SLACK * devicePixelRatio, canvas.matches(BARS)];
    /** @param {Drawn} one @param {Drawn} other */
    const overlap = (one, other) =>
      Math.min(one.right, other.right) - Math.max(one.left, other.left) > slack &&
      Math.min(one.bottom, other.bottom) - Math.max(one.top, other.top) > slack;
    return all.filter((it, index) => {
      if (it.left < -slack || it.right > canvas.width + slack) return true;
      if (all.some((other, before) => before < index && overlap(it, other))) return true;
      // The tracks scroll past the top and the bottom.
      const isOut = it.top < -slack || it.bottom > canvas.height + slack;
      return !hasBars && (isOut || it.text.includes("…"));
    });
  }

  /** @param {Element} root */
  function cutIn(root) {
    const found = [...root.querySelectorAll("canvas")].flatMap(cutOn).map((it) => it.text);
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = /** @type {Text} */ (walker.currentNode);
      const isShown = node.data.trim() && node.parentElement?.checkVisibility();
      if (isShown && !node.parentElement?.closest(`${BARS}, select`) && isCut(node, root))
        found.push(node.data);
    }
    return found;
  }

  Reflect.set(window, "cutIn", cutIn);
}

/** Call it once. Only what canvases draw afterwards is seen, so it narrows the window by a pixel. @param {Page} page */
export async function watchText(page) {
  await page.evaluate(recordCanvasText);
  await page.evaluate(defineSearch);
  const { width, height } = page.viewportSize() ?? { width: 1440, height: 900 };
  await resize(page, width - 1, height);
}

/** The text that is clipped, off the screen, out of its box or under other text. @param {Page} page @returns {Promise<string[]>} */
export async function cutText(page) {
  await settled(page);
  return page.evaluate(() => Reflect.get(window, "cutIn")(document.body));
}

/** The same for the picture that a button saves. @param {Page} page @param {string} name The button's. @returns {Promise<string[]>} */
export async function cutInPicture(page, name) {
  await page.evaluate(() => {
    // The picture is measured last when it is whole, and before its canvases become images.
    const { get } = Object.getOwnPropertyDescriptor(Element.prototype, "scrollHeight") ?? {};
    Object.defineProperty(Element.prototype, "scrollHeight", {
      get() {
        if (this.matches(".picture"))
          Reflect.set(window, "cut", Reflect.get(window, "cutIn")(this));
        return get?.call(this);
      },
    });
  });
  await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name }).click()]);
  return page.evaluate(() => Reflect.get(window, "cut"));
}

/** The labels that the timeline now shows. @param {Page} page @returns {Promise<string[]>} */
export async function labelsOfTracks(page) {
  await settled(page);
  /** @param {Element} canvas */
  const read = (canvas) => Reflect.get(canvas, "drawn").map((/** @type {Drawn} */ it) => it.text);
  return page.locator(".tracks").evaluate(read);
}
