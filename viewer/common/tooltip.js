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
