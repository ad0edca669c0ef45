// A flame graph of any tree, with its root at the top. A click, a tap or Enter zooms to a frame.

import { element, fill } from "#common/dom.js";
import { count, share } from "#common/format.js";
import { fitted } from "#common/text.js";

/**
 * @typedef {object} Frame
 * @property {number} id It stays the same from one graph to its successor.
 * @property {string} name
 * @property {string} [detail] What the caption adds to the name.
 * @property {number} value It includes the children's.
 * @property {string} paint A colour's name.
 * @property {Frame[]} children
 */

/** `trail` leads to it from the root. `left` and `part` are shares of the width. */
/** @typedef {{frame: Frame, trail: Trail, row: number, left: number, part: number}} Placed */
/** @typedef {{frame: Frame, outer?: Trail}} Trail */

/** What a frame's padding and border take. */
const INSET = 11;
const ROW_HEIGHT = 21;
/** In pixels. Narrower frames go into bundles, which grow until they have room for text. */
const [LEAST_WIDTH, TEXT_WIDTH] = [4, 24];
/** How many rows are drawn below the frame that is zoomed to, and above it. */
const [MOST_BELOW, MOST_ABOVE] = [48, 8];

/** Largest first, and the small ones in bundles. @param {Frame} frame @param {number} perPixel */
function childrenOf({ children }, perPixel) {
  const sorted = children.filter((it) => it.value > 0).sort((one, two) => two.value - one.value);
  /** @type {Frame[]} */
  const bundles = [];
  for (const child of sorted) {
    const last = bundles.at(-1);
    const isSmall = (/** @type {Frame} */ it) => it.value < LEAST_WIDTH * perPixel;
    if (last && isSmall(last.children[0]) && last.value < TEXT_WIDTH * perPixel) {
      last.children.push(child);
      last.value += child.value;
    } else bundles.push({ id: -1, name: "", value: child.value, paint: "rule", children: [child] });
  }
  return bundles.map((it) =>
    it.children.length === 1
      ? it.children[0]
      : { ...it, name: `${count(it.children.length)} more` },
  );
}

/** Row by row, from left to right. @param {Trail} zoomed @param {number} width */
function place(zoomed, width) {
  /** @type {Trail[]} */
  const trails = [];
  for (let at = /** @type {Trail | undefined} */ (zoomed); at; at = at.outer) trails.unshift(at);
  trails.splice(1, Math.max(0, trails.length - 1 - MOST_ABOVE));
  /** @type {Placed[]} */
  const placed = trails.map((trail, row) => ({ frame: trail.frame, trail, row, left: 0, part: 1 }));
  const whole = zoomed.frame.value;
  let isCut = false;
  for (let next = placed.length - 1; next < placed.length; next++) {
    let { frame, trail, row, left } = placed[next];
    // A bundle's members show once it is zoomed to.
    if (frame.id < 0 && trail !== zoomed) continue;
    if (row >= trails.length + MOST_BELOW) isCut ||= frame.children.length > 0;
    else {
      for (const child of childrenOf(frame, whole / width)) {
        const part = child.value / whole;
        placed.push({
          frame: child,
          trail: { frame: child, outer: trail },
          row: row + 1,
          left,
          part,
        });
        left += part;
      }
    }
  }
  return { placed, isCut };
}

/** @param {Frame} root @param {number} [id] @returns {Trail} */
function find(root, id) {
  /** @type {Trail[]} */
  const trails = [{ frame: root }];
  for (const outer of id === undefined ? [] : trails) {
    if (outer.frame.id === id && outer.frame.value > 0) return outer;
    for (const frame of outer.frame.children) trails.push({ frame, outer });
  }
  return trails[0];
}

/** Where an arrow key leads. @param {Placed[]} placed @param {number} index @param {string} key */
function neighbour(placed, index, key) {
  const { row, left } = placed[index];
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step) return placed[index + step]?.row === row ? index + step : -1;
  if (key === "ArrowUp") return placed.findLastIndex((it) => it.row === row - 1 && it.left <= left);
  return placed.findIndex((it) => it.row === row + 1 && it.left >= left);
}

/**
 * @param {Frame} root
 * @param {{width: number, show: (value: number) => string, keep?: {zoom?: number}}} options
 *   `keep` holds the zoom from one graph to its successor.
 */
export function flameGraph(root, { width, show, keep = {} }) {
  const frames = element("div", { className: "frames", role: "group", ariaLabel: "Flame graph" });
  // A frame may have no room for its name, so the caption has all of it.
  const caption = element("p", { ariaLive: "polite" });
  const cut = element("p", "faint", "It goes deeper. Zoom to a frame in the last row to see more.");
  /** @param {Frame} frame */
  const describe = ({ name, detail, value }) =>
    `${name}${detail ? ` (${detail})` : ""}: ${show(value)}, ${share(value / (root.value || 1))}`;

  /** Returns the button of the frame that is zoomed to. @param {Trail} zoomed */
  function render(zoomed) {
    const { placed, isCut } = place(zoomed, width);
    const buttons = placed.map(({ frame, trail, row, left, part }, index) => {
      const tell = () => caption.replaceChildren(describe(frame));
      const made = element(
        "button",
        { ariaLabel: describe(frame), tabIndex: trail === zoomed ? 0 : -1, onfocus: tell },
        part * width > TEXT_WIDTH && element("span", {}, fitted(frame.name, part * width - INSET)),
        part * width > TEXT_WIDTH && element("span", {}, show(frame.value)),
      );
      made.classList.toggle("bundle", frame.id < 0);
      made.onpointerenter = tell;
      made.onclick = () => {
        keep.zoom = trail.outer && frame.id;
        render(trail)?.focus();
      };
      made.onkeydown = (press) => {
        if (!press.key.startsWith("Arrow")) return;
        press.preventDefault();
        press.stopPropagation();
        buttons[neighbour(placed, index, press.key)]?.focus();
      };
      made.style.cssText = `left: ${100 * left}%; width: ${100 * part}%; top: ${row * ROW_HEIGHT}px`;
      made.style.backgroundColor = `var(--${frame.paint})`;
      return made;
    });
    fill(frames, buttons).style.height = `${(placed[placed.length - 1].row + 1) * ROW_HEIGHT}px`;
    const hint = element("span", "faint", "Point at a frame to name it, or choose it to zoom in.");
    caption.replaceChildren(zoomed.outer ? describe(zoomed.frame) : hint);
    cut.hidden = !isCut;
    return buttons.find((it) => it.tabIndex === 0);
  }

  render(find(root, keep.zoom));
  const made = element("div", "flame", frames, caption, cut);
  made.style.width = `${width}px`;
  return made;
}
