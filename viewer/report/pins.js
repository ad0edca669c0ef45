// The buttons that pin a track or a run to the top, and the names that then stay there.

import { element } from "#common/dom.js";
import { RULER_HEIGHT } from "#report/axis.js";
import { layout } from "#report/layout.js";
import { stuckHeight } from "#report/navigate.js";
import { state, toggle } from "#report/state.js";

/** @param {HTMLElement[]} names One for each strip. */
export function addPins(names) {
  const stuck = stuckHeight();
  for (const [index, { key, top, track, group }] of layout.strips.entries()) {
    const pin = element("button", {
      className: "pin",
      title: "Pin to the top",
      ariaLabel: `Pin ${track?.name ?? group.title}`,
      ariaPressed: String(state.pinned.includes(key)),
      onclick: () => toggle("pinned", key),
    });
    pin.dataset.key = `pin-${key}`;
    names[index].append(pin);
    names[index].classList.toggle("stuck", top < stuck);
    names[index].style.setProperty("--top", `${RULER_HEIGHT + Math.min(top, stuck)}px`);
  }
}
