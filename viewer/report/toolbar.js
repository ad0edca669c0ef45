// The title, and the controls.

import { button, element } from "#common/dom.js";
import { isDark } from "#common/theme.js";
import { exportPicture } from "#report/export.js";
import { toggleHelp } from "#report/keys.js";
import { entries } from "#report/layout.js";
import { groups, hasTimeline, report } from "#report/report.js";
import { searchControls } from "#report/search.js";
import { state, update, WHOLE, watch } from "#report/state.js";
import { COLOUR_MODES } from "#report/tracks/colours.js";

const RUNS = groups.length === 1 ? groups[0].title : report.arguments.join(" ");
export const TITLE = report.part ? `${RUNS}, ${report.part.bounds}` : RUNS;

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
  watch(["colour", "perScope"], () => {
    select.selectedIndex = chosen();
  });
  return element("label", {}, element("span", "faint", `${name} `), select);
}

function viewControls() {
  const hasExits = entries.some(
    ({ data }) => data.kind === "gauge" && data.exits.sample.length > 0,
  );
  return [
    ...searchControls,
    menu(
      "Colour by",
      COLOUR_MODES,
      () => COLOUR_MODES.indexOf(state.colour),
      (index) => update({ colour: COLOUR_MODES[index] }),
    ),
    hasExits &&
      menu(
        "Resources",
        ["in use", "per scope"],
        () => Number(state.perScope),
        (index) => update({ perScope: index === 1, picked: null }),
      ),
    button("Fit", "Show everything (0)", () => update({ view: WHOLE })),
  ];
}

export function toolbar() {
  return element(
    "div",
    "toolbar",
    element("h1", { title: TITLE }, element("span", "faint", "scopestats "), TITLE),
    ...(hasTimeline ? viewControls() : []),
    button("PNG", "Save every track and panel as a picture", () => exportPicture(TITLE)),
    button("◐", "Light or dark", () => update({ theme: isDark() ? "light" : "dark" })),
    button("?", "Help (?)", toggleHelp),
  );
}
