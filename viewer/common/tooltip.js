import { element, fill } from "#common/dom.js";

const GAP = 14;
const tooltip = element("div", { className: "tooltip", role: "tooltip", hidden: true });
document.body.append(tooltip);

/** @param {{clientX: number, clientY: number}} pointer @param {import("#common/dom.js").Child[]} children */
export function showTooltip({ clientX, clientY }, children) {
  fill(tooltip, children).hidden = false;
  /** @param {number} at @param {number} size @param {number} room */
  const beside = (at, size, room) =>
    Math.max(0, at + GAP + size < room ? at + GAP : at - GAP - size);
  const x = beside(clientX, tooltip.offsetWidth, document.documentElement.clientWidth);
  tooltip.style.translate = `${x}px ${beside(clientY, tooltip.offsetHeight, innerHeight)}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}

/**
 * Calls `point` while a pointer is over `target`. A finger can't hover, so a tap counts as
 * pointing there until the next touch.
 * @param {HTMLElement} target @param {(pointer: MouseEvent) => void} point @param {() => void} leave
 */
export function onPoint(target, point, leave = hideTooltip) {
  let isOver = false;
  target.addEventListener("pointermove", (move) => {
    isOver = true;
    point(move);
  });
  target.addEventListener("pointerleave", () => {
    isOver = false;
    leave();
  });
  // A finger has already left when its click comes.
  target.addEventListener("click", (tap) => {
    if (isOver) return;
    point(tap);
    addEventListener("pointerdown", leave, { once: true, capture: true });
  });
}
