// The keyboard, and the help that lists it.

import { element, fieldList } from "#common/dom.js";
import { boxTakes, openBox } from "#report/box.js";
import { fit, pan, scrollTo, showEverything, zoom } from "#report/navigate.js";
import { togglePin } from "#report/pins.js";
import { foldTrees, followArrow, pinTree } from "#report/related.js";
import { goToLongest, searchBox, step } from "#report/search.js";
import { state, update } from "#report/state.js";
import { focusPart } from "#report/timeline.js";
import { isTreeKey } from "#report/tracks/lanes.js";

/** By the key's place, so that they are together on any layout. Each takes the seconds it was held. @type {Record<string, (seconds: number) => void>} */
const MOVES = {
  KeyW: (seconds) => zoom(16 ** -seconds, focusPart()),
  KeyS: (seconds) => zoom(16 ** seconds, focusPart()),
  KeyA: (seconds) => pan(-seconds),
  KeyD: (seconds) => pan(seconds),
};
/** What the briefest press counts for, in seconds. */
const TAP = 0.06;
const SCROLL_STEP = 60;

const help = element(
  "dialog",
  { className: "help", onclick: () => help.close() },
  element("h2", {}, "Moving"),
  fieldList([
    ["Wheel, W, S", "Zoom at the pointer"],
    ["Two fingers", "Zoom"],
    ["Drag, A, D, ← →", "Pan"],
    ["Shift+wheel, ↑ ↓", "Scroll; so does the wheel over the names"],
    ["Ctrl+drag, ⌘+drag, B", "Zoom to a box; so does a drag, if set in the toolbar"],
    ["F", "Fit the selection, or everything"],
    ["0", "Fit everything"],
    ["Drag in the overview", "Choose or move what is in view"],
  ]),
  element("h2", {}, "Looking closer"),
  fieldList([
    ["Click", "Select a scope, span, task or point"],
    ["Click on a pool", "Show what is held at that moment"],
    ["Shift+drag, drag the ruler, R", "Statistics for a range"],
    ["/", "Search for a name, a site, or a task's or span's id"],
    ["Enter, Shift+Enter", "Next and previous match; also N and Shift+N"],
    ["M", "The longest match"],
    ["↑ ↓, Enter in a table", "Move between its rows, and choose one"],
    ["Click a track's name", "Fold it"],
    ["Click a track's pin", "Keep it at the top"],
    ["Shift+click, P", "Pin a conversation or a tree; P pins other selections' tracks"],
    ["C", "Fold the selected tree, or all trees"],
    ["[ and ]", "Follow an arrow back and forth"],
    ["Y", "Log scale for throughput"],
    ["Esc", "Clear the selection, the search and pinned trees"],
  ]),
  element("h2", {}, "Marks"),
  fieldList([
    ["Red underline", "Still open at the end, or failed"],
    ["Orange underline", "Cancelled, unwound, or its begin or end is missing"],
    ["Arrow", "From a task's submission to where it ran, or from parent to child"],
    ["Red hatching", "Records were dropped, so a pool may hold more than is shown"],
    ["Red triangle", "A request failed"],
    ["Orange bar above a pool", "A request waited"],
    ["Purple dot above a pool", "A double or unknown free, or an id used twice"],
    ["Hatched bar", "Several that were merged"],
    ["Red in the overview", "A resource is at its capacity, or a request failed"],
  ]),
);

export function toggleHelp() {
  if (help.open) help.close();
  else help.showModal();
}

function clear() {
  const pinned = state.pinned.filter((key) => !isTreeKey(key));
  update({ picked: null, range: null, query: "" });
  if (pinned.length < state.pinned.length) update({ pinned });
}

/** @type {Record<string, () => void>} */
const COMMANDS = {
  "?": toggleHelp,
  "/": () => searchBox.select(),
  f: fit,
  0: showEverything,
  b: () => openBox(false),
  r: () => openBox(true),
  y: () => update({ isLog: !state.isLog }),
  c: () => foldTrees(state.picked),
  p: () => state.picked && (pinTree(state.picked) || togglePin(`t${state.picked.track}`)),
  "[": () => followArrow(-1),
  "]": () => followArrow(1),
  n: () => step(1),
  N: () => step(-1),
  m: () => goToLongest(),
  ArrowLeft: () => pan(-0.1),
  ArrowRight: () => pan(0.1),
  ArrowUp: () => scrollTo(state.scroll - SCROLL_STEP),
  ArrowDown: () => scrollTo(state.scroll + SCROLL_STEP),
  Escape: () => (help.open ? help.close() : clear()),
};

/** Each held key's move, with the time up to which it has been made. @type {Map<string, number>} */
const held = new Map();

/** @param {number} now */
function glide(now) {
  for (const [code, since] of held) {
    if (now <= since) continue;
    MOVES[code](Math.min(0.1, (now - since) / 1000));
    held.set(code, now);
  }
  if (held.size > 0) requestAnimationFrame(glide);
}

/** @param {KeyboardEvent} press */
function pressed(press) {
  const isTyping =
    press.target instanceof Element && press.target.matches("input:not([type=checkbox]), select");
  if (isTyping || press.ctrlKey || press.metaKey || press.altKey) return;
  if (boxTakes(press)) press.preventDefault();
  else if (Object.hasOwn(MOVES, press.code)) {
    if (held.has(press.code)) return;
    MOVES[press.code](TAP);
    if (held.size === 0) requestAnimationFrame(glide);
    held.set(press.code, performance.now() + TAP * 1000);
  } else if (Object.hasOwn(COMMANDS, press.key)) {
    press.preventDefault();
    COMMANDS[press.key]();
  }
}

export function followKeys() {
  document.body.append(help);
  addEventListener("keydown", pressed);
  addEventListener("keyup", (release) => held.delete(release.code));
  addEventListener("blur", () => held.clear());
}
