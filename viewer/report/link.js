// Keeps the state in the URL's hash. A hash may be old or mistyped, so what makes no sense is ignored.

import { readHash, writeHash } from "#common/hash.js";
import { FIELDS, itemAt } from "#report/anchor.js";
import { entries, pickedAnchor } from "#report/layout.js";
import { allowed, MOST_ROW_ZOOM } from "#report/navigate.js";
import { report } from "#report/report.js";
import { DEFAULTS, DRAGS, state, update, WHOLE, watchAll } from "#report/state.js";
import { COLOUR_MODES } from "#report/tracks/colours.js";

/** @import { Anchor } from "#report/anchor.js" */
/** @import { Stretch } from "#report/state.js" */

/** @param {Stretch | null} stretch */
function spell(stretch) {
  return stretch && stretch !== WHOLE
    ? `${Math.round(stretch.from)},${Math.round(stretch.to)}`
    : "";
}

/** On a served page, an item's index depends on the stretch that was fetched. */
function spellPick() {
  const { picked } = state;
  if (!report.served) return picked ? `${picked.track},${picked.index}` : "";
  const anchor = pickedAnchor();
  return anchor ? FIELDS.map((it) => anchor[it]).join(",") : "";
}

/** @param {number[]} numbers */
function pickOf(numbers) {
  if (numbers.length === FIELDS.length && numbers.every(Number.isFinite)) {
    const fields = FIELDS.map((name, index) => [name, numbers[index]]);
    const anchor = /** @type {Anchor} */ (Object.fromEntries(fields));
    return { picked: itemAt(entries, anchor), anchor };
  }
  const [track, index] = numbers;
  const exists = Number.isInteger(index) && index >= 0 && index < entries[track]?.track().size;
  return { picked: exists ? { track, index } : null };
}

function values() {
  const { view, range, query, colour, perScope, flipped, panel, scroll, theme } = state;
  return {
    view: spell(view),
    range: spell(range),
    pick: spellPick(),
    q: query,
    colour: colour === COLOUR_MODES[0] ? "" : colour,
    resources: perScope ? "scope" : "",
    fold: flipped.join(","),
    pin: state.pinned.join(","),
    rows: state.rowZoom > 1 ? String(state.rowZoom) : "",
    drag: state.drag === DRAGS[0] ? "" : state.drag,
    scale: state.isLog ? "log" : "",
    arrows: state.showsArrows ? "" : "off",
    frame: state.frame > 0 ? String(state.frame) : "",
    // A run that goes on may have another default at the next load.
    panel: panel === DEFAULTS.panel && !report.served ? "" : panel,
    pool: state.pool > 0 ? String(state.pool) : "",
    holders: state.byPath ? "path" : "",
    y: scroll > 0 ? String(scroll) : "",
    theme: theme.startsWith("system") ? "" : theme,
  };
}

function restore() {
  const hash = readHash();
  const text = (/** @type {string} */ key) => hash.get(key) ?? "";
  const numbers = (/** @type {string} */ key) => text(key).split(",").map(Number);
  const [view, range] = ["view", "range"].map((key) => {
    const [from, to] = numbers(key);
    return from < to && Number.isFinite(to - from) ? { from, to } : null;
  });
  update({ picked: null, perScope: text("resources") === "scope" });
  update({
    view: view ? allowed(view.from, view.to) : WHOLE,
    range,
    ...pickOf(numbers("pick")),
    query: text("q"),
    colour: COLOUR_MODES.find((it) => it === text("colour")) ?? COLOUR_MODES[0],
    flipped: text("fold").split(",").filter(Boolean),
    pinned: text("pin").split(",").filter(Boolean),
    rowZoom: Math.max(1, Math.min(numbers("rows")[0] || 1, MOST_ROW_ZOOM)),
    drag: DRAGS.find((it) => it === text("drag")) ?? DRAGS[0],
    isLog: text("scale") === "log",
    showsArrows: text("arrows") !== "off",
    frame: numbers("frame")[0] || 0,
    panel: text("panel") || DEFAULTS.panel,
    pool: numbers("pool")[0] || 0,
    byPath: text("holders") === "path",
    scroll: Math.max(0, Math.round(numbers("y")[0])) || 0,
    theme: ["light", "dark"].find((it) => it === text("theme")) ?? "system",
  });
}

export function followHash() {
  restore();
  addEventListener("hashchange", restore);
  watchAll(() => writeHash(values));
}
