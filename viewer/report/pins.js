// The buttons that pin a track or a run to the top, and the names that then stay there.

import { element } from "#common/dom.js";
import { RULER_HEIGHT } from "#report/axis.js";
import { layout } from "#report/layout.js";
import { scrollTo, stuckHeight } from "#report/navigate.js";
import { state, toggle } from "#report/state.js";

/** @param {string} key A track's or a group's. */
export function togglePin(key) {
  toggle("pinned", key);
  // What is too high to stay in sight has still moved to the top.
  if (state.pinned.includes(key) && stuckHeight() === 0) scrollTo(0);
}

/** @param {HTMLElement[]} names One for each strip. */
export function addPins(names) {
  const stuck = stuckHeight();
  for (const [index, { key, top, track, group }] of layout.strips.entries()) {
    const pin = element("button", {
      className: "pin",
      title: "Pin to the top",
      ariaLabel: `Pin ${track?.name ?? group.title}`,
      ariaPressed: String(state.pinned.includes(key)),
      onclick: () => togglePin(key),
    });
    pin.dataset.key = `pin-${key}`;
    names[index].append(pin);
    names[index].classList.toggle("stuck", top < stuck);
    names[index].style.setProperty("--top", `${RULER_HEIGHT + Math.min(top, stuck)}px`);
  }
}
