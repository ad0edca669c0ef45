// The title, and the controls.

import { button, element, fill } from "#common/dom.js";
import { isDark } from "#common/theme.js";
import { hasArrows } from "#report/arrows.js";
import { exportPicture } from "#report/export.js";
import { toggleHelp } from "#report/keys.js";
import { entries } from "#report/layout.js";
import { showEverything } from "#report/navigate.js";
import { groups, hasTimeline, report } from "#report/report.js";
import { searchControls } from "#report/search.js";
import { DRAGS, state, update, watch } from "#report/state.js";
import { COLOUR_MODES } from "#report/tracks/colours.js";

function title() {
  const runs = groups.length === 1 ? groups[0].title : report.arguments.join(" ");
  return report.part ? `${runs}, ${report.part.bounds}` : runs;
}

/** A served page's job may gain processes. */
function heading() {
  const made = element("h1");
  const name = () => {
    made.title = title();
    document.title = `${title()} – scopestats`;
    fill(made, [element("span", "faint", "scopestats "), title()]);
  };
  name();
  watch(["reports"], name);
  return made;
}

/**
 * @param {string} name @param {string[]} choices
 * @param {() => number} chosen @param {(index: number) => void} choose
 */
function menu(name, choices, chosen, choose) {
  const options = choices.map((choice) => element("option", {}, choice));
  const select = element("select", { ariaLabel: name }, ...options);
  select.onchange = () => {
    choose(select.selectedIndex);
    // Or it would take the keys that move the view.
    select.blur();
  };
  select.selectedIndex = chosen();
  watch(["colour", "perScope", "drag"], () => {
    select.selectedIndex = chosen();
  });
  return element("label", {}, element("span", "faint", `${name} `), select);
}

function arrowsSwitch() {
  const hint = "Draw all arrows in view, where there is room";
  const made = button("Arrows", hint, () => update({ showsArrows: !state.showsArrows }));
  const refresh = () => {
    made.ariaPressed = String(state.showsArrows);
  };
  refresh();
  watch(["showsArrows"], refresh);
  return made;
}

/** A served page may get the tracks that a control is for only later. @param {() => boolean} isOfUse @param {() => Node} make */
function onceOfUse(isOfUse, make) {
  if (isOfUse()) return make();
  const place = document.createTextNode("");
  watch(["tracks"], () => place.isConnected && isOfUse() && place.replaceWith(make()));
  return place;
}

function viewControls() {
  const hasExits = () =>
    entries.some(({ data }) => data.kind === "gauge" && data.exits.allocated.length > 0);
  return [
    ...searchControls,
    menu(
      "Colour by",
      COLOUR_MODES,
      () => COLOUR_MODES.indexOf(state.colour),
      (index) => update({ colour: COLOUR_MODES[index] }),
    ),
    onceOfUse(hasExits, () =>
      menu(
        "Resources",
        ["in use", "per scope"],
        () => Number(state.perScope),
        (index) => update({ perScope: index === 1, picked: null }),
      ),
    ),
    menu(
      "Drag",
      DRAGS,
      () => DRAGS.indexOf(state.drag),
      (index) => update({ drag: DRAGS[index] }),
    ),
    onceOfUse(hasArrows, arrowsSwitch),
    button("Fit", "Show everything (0)", showEverything),
  ];
}

export function toolbar() {
  return element(
    "div",
    "toolbar",
    heading(),
    ...(hasTimeline ? viewControls() : []),
    button("PNG", "Save every track and panel as a picture", () => exportPicture(title())),
    button("◐", "Light or dark", () => update({ theme: isDark() ? "light" : "dark" })),
    button("?", "Help (?)", toggleHelp),
  );
}
