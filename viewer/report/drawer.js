// The panels under the timeline, of which one shows at a time.

import { drag, element, fill, oncePerFrame } from "#common/dom.js";
import { state, update, watch } from "#report/state.js";

/** @import { Child } from "#common/dom.js" */
/** @import { State } from "#report/state.js" */

/**
 * @typedef {object} Panel
 * @property {string} name
 * @property {(width: number) => Child[]} render It makes new elements each time.
 * @property {number} [order] Its place among the tabs, from 0 to 9.
 * @property {boolean} [isTall] It needs more of the window than a table does.
 * @property {(keyof State)[]} [follows] What it is rendered again for, besides the colours.
 * @property {() => boolean} [isEmpty] While it is, it has no tab.
 * @property {() => Child[]} [headline] For a card among the answers at the top of the page, unless it is empty.
 */

export const PADDING = 12;
const LEAST_HEIGHT = 70;

/** @type {Panel[]} */
const panels = [];
const tabs = element("div", { className: "tabs", role: "tablist" });
const body = element("div", { className: "panel", role: "tabpanel" });
export const drawer = element("div", "drawer", tabs, body);

/** The panel in the body, unless that must be rendered again. @type {Panel | undefined} */
let current;

export function filledPanels() {
  return panels.filter((panel) => !panel.isEmpty?.());
}

function render() {
  const offered = filledPanels();
  const shown =
    state.panel === "none"
      ? undefined
      : (offered.find((it) => it.name === state.panel) ?? offered[0]);
  const hadFocus = tabs.contains(document.activeElement);
  const buttons = offered.map((panel) => {
    const onclick = () => update({ panel: panel === shown ? "none" : panel.name });
    return element(
      "button",
      { role: "tab", ariaSelected: String(panel === shown), onclick },
      panel.name,
    );
  });
  const onclick = () => update({ panel: shown ? "none" : offered[0].name });
  const title = shown ? "Close the drawer" : "Open the drawer";
  fill(tabs, [
    ...buttons,
    element("button", { className: "shut", title, onclick }, shown ? "▾" : "▴"),
  ]);
  if (hadFocus && shown) buttons[offered.indexOf(shown)].focus();
  body.hidden = !shown;
  if (shown && shown === current) return;
  current = shown;
  body.classList.toggle("tall", shown?.isTall ?? false);
  const isSame = body.ariaLabel === shown?.name;
  const scrollTop = isSame ? body.scrollTop : 0;
  const controls = () => [...body.querySelectorAll("button, select, tr[tabindex]")];
  const focused = isSame ? controls().findIndex((it) => it.matches(":focus")) : -1;
  fill(body, shown?.render(body.clientWidth - 2 * PADDING) ?? []);
  Object.assign(body, { ariaLabel: shown?.name, scrollTop });
  /** @type {HTMLElement | undefined} */ (controls()[focused])?.focus({ preventScroll: true });
}

const renderSoon = oncePerFrame(render);

/** Other panels change only the tabs. @param {Panel} [panel] */
function rerender(panel = current) {
  if (panel === current) current = undefined;
  renderSoon();
}

/** @param {Panel} panel */
export function addPanel(panel) {
  panels.push(panel);
  panels.sort((one, other) => (one.order ?? 5) - (other.order ?? 5));
  watch(panel.follows ?? [], () => rerender(panel));
}

/** A titled part of a panel. @param {string} title @param {Child[]} children */
export function section(title, ...children) {
  return element("section", {}, title && element("h2", {}, title), ...children);
}

/** Call it once the drawer is in the page. */
export function startDrawer() {
  tabs.onpointerdown = (down) => {
    const height = body.offsetHeight;
    drag(down, (move) => {
      body.style.height = `${Math.max(LEAST_HEIGHT, height + down.clientY - move.clientY)}px`;
    });
  };
  watch(["panel", "theme", "colour", "reports"], rerender);
  addEventListener("resize", () => rerender());
  render();
}
