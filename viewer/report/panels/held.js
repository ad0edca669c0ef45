// What one pool holds at a moment that a person chooses: by path as a flame graph, and by site.

import { button, element, fill, oncePerFrame } from "#common/dom.js";
import { flameGraph } from "#common/flame.js";
import { counted, exact, quantity } from "#common/format.js";
import { table } from "#common/table.js";
import { holderColumns } from "#report/cells.js";
import { addPanel } from "#report/drawer.js";
import { entries, poolTracks, showWholeTracks, wholeTracks } from "#report/layout.js";
import { reveal } from "#report/navigate.js";
import { FAILED } from "#report/pools/history.js";
import { poolRows, roomAtFailure } from "#report/pools/rows.js";
import {
  groups,
  holderName,
  lengthOf,
  moment,
  perReport,
  placeOf,
  runPrefix,
  sites,
} from "#report/report.js";
import { state, watch } from "#report/state.js";
import { OTHERS_PAINT, UNSURE } from "#report/tracks/pool.js";

/** @import { Frame } from "#common/flame.js" */
/** @import { PoolRow } from "#report/types.js" */
/** @import { PoolTrack } from "#report/tracks/pool.js" */

const EARLY = "The run freed blocks that it did not allocate, so more may be held than is shown.";
/** From this width on, the table is beside the graph. */
const [WIDE, TABLE_WIDTH, GAP] = [900, 430, 24];

/** @param {PoolTrack} track */
function urgency({ history, pool, group }) {
  const failure = pool.time[history.firstFailure ?? -1];
  return [group.offset + (failure ?? Infinity), -pool.peak / (pool.capacity || Infinity)];
}

/** The one that failed first, or else the fullest, comes first. */
const pools = perReport(() =>
  wholeTracks()
    .poolTracks.filter(({ track }) => track.pool.hasBlocks)
    .sort((...both) => {
      const [one, other] = both.map((it) => urgency(it.track));
      return one[0] - other[0] || one[1] - other[1];
    }),
);

/** @param {ReturnType<typeof pools>[0]} pool */
function opening({ id, track }) {
  return { id, track, index: track.history.firstFailure ?? track.history.peak };
}

/** The moment that a person chose last. @type {ReturnType<typeof opening> | undefined} */
let picked;
const chosen = () => picked ?? (pools().length > 0 ? opening(pools()[0]) : undefined);

/** @param {PoolTrack} track @param {number} site */
function bandPaint({ pool, paints }, site) {
  return pool.bands.includes(site) ? paints[pool.bands.indexOf(site)] : undefined;
}

/** The paths that hold something, as a tree and by site. @param {PoolTrack} track @param {number} index */
function holdersAt(track, index) {
  const { back, site } = track.group.paths;
  const { size, blocks } = track.history.byPath().at(index);
  /** @type {Frame} */
  const root = { id: site.length, name: track.name, value: 0, paint: "grid", children: [] };
  /** @type {Map<number, Frame>} */
  const frames = new Map();
  /** @param {number} path */
  const frameOf = (path) => {
    const own = sites[site[path]];
    const name = holderName(own, track.pool.resource);
    const detail = name === placeOf(own) ? undefined : placeOf(own);
    const paint = bandPaint(track, site[path]) ?? OTHERS_PAINT;
    const frame = frames.get(path) ?? { id: path, name, detail, value: 0, paint, children: [] };
    frames.set(path, frame);
    return frame;
  };
  /** @type {Map<number, {count: number, size: number}>} */
  const bySite = new Map();
  // A path comes after the one around it.
  for (let path = site.length - 1; path >= 0; path--) {
    if (blocks[path] === 0 && !frames.has(path)) continue;
    const [frame, outer] = [frameOf(path), back[path] > 0 ? frameOf(path - back[path]) : root];
    frame.value += size[path];
    outer.value += frame.value;
    outer.children.push(frame);
    if (blocks[path] === 0) continue;
    const sum = bySite.get(site[path]) ?? { count: 0, size: 0 };
    bySite.set(site[path], { count: sum.count + blocks[path], size: sum.size + size[path] });
  }
  const rows = [...bySite].map(([id, sum]) => ({
    ...sites[id],
    ...sum,
    paint: bandPaint(track, id) ?? OTHERS_PAINT,
  }));
  return { root, rows: rows.sort((one, other) => other.size - one.size) };
}

/** Whether this is the failure that the summary tells of. @param {PoolRow} row @param {PoolTrack} track @param {number} index */
function isFirstFailure({ failures }, { group, history }, index) {
  // Without times, the summary is of the whole run even where the timeline is of a part.
  const isSame = !group.untimed || history.countOf(FAILED) === failures.count;
  return isSame && index === history.firstFailure && group === groups[failures.first?.run ?? 0];
}

const [zoom, order] = [{}, {}];

/** @param {ReturnType<typeof opening>} at @param {number} width */
function describe({ track, index }, width) {
  const { pool, group, history } = track;
  const { root, rows } = holdersAt(track, index);
  const blocks = rows.reduce((sum, row) => sum + row.count, 0);
  const event = track.eventAt(index);
  const row = poolRows().find((it) => it.resource === pool.resource && it.ring === pool.ring);
  const hasEarlyBlocks = row?.misuse.some((it) => it.kind === "unknown_free");
  const doubt = index >= history.firstLoss ? UNSURE : hasEarlyBlocks && EARLY;
  const of = pool.capacity ? ` of ${exact(pool.capacity, pool.unit)}` : "";
  const held = `${doubt ? "at least " : ""}${exact(root.value, pool.unit)}${of} in ${counted(blocks, "block")}`;
  const isWide = width >= WIDE;
  const show = (/** @type {number} */ size) => quantity(size, pool.unit);
  const flame = { width: isWide ? width - TABLE_WIDTH - GAP : width, show, keep: zoom };
  const columns = holderColumns(pool, root.value);
  const merged = `Moments are merged. Each that can be chosen is exact, and those include the highest and the lowest of each ${lengthOf(group.merged.curves, group)}.`;
  return [
    element(
      "p",
      "moment",
      element("b", {}, `At ${moment(pool.time[index], group)}: ${held}. `),
      event && element("span", event.tone, `${event.text}. `),
      row && isFirstFailure(row, track, index) && roomAtFailure(row),
    ),
    doubt && element("p", "warning", doubt),
    blocks > 0 &&
      element("div", "beside", flameGraph(root, flame), table(rows, columns, { keep: order })),
    group.merged.curves > 0 && element("p", "faint", merged),
  ];
}

/** Brings the panel that is in the page up to date, without taking the slider from the hand. */
let refresh = () => {};

/** @param {number} width */
function render(width) {
  const slider = element("input", { type: "range", min: "0", ariaLabel: "Moment" });
  const names = pools().map(({ id, track }) => runPrefix(entries[id].run) + track.name);
  const menu = element(
    "select",
    { ariaLabel: "Pool" },
    ...names.map((it) => element("option", {}, it)),
  );
  /** @param {{id: number, track: PoolTrack} | undefined} pool @param {number} [index] */
  const go = (pool, index) => {
    if (!pool || index === undefined) return;
    if (entries[pool.id].track() !== pool.track) showWholeTracks();
    reveal({ track: pool.id, index });
  };
  // A stretch that was fetched has a peak and an end of its own.
  const whole = () => pools().find((it) => it.id === chosen()?.id);
  /** @type {[string, "firstFailure" | "peak" | "end"][]} */
  const stops = [
    ["First failure", "firstFailure"],
    ["Peak", "peak"],
    ["End", "end"],
  ];
  const buttons = stops.map(([text, key]) =>
    button(text, "", () => go(whole(), whole()?.track.history[key])),
  );
  slider.oninput = () => go(chosen(), slider.valueAsNumber);
  menu.onchange = () => {
    const first = opening(pools()[menu.selectedIndex]);
    go(first, first.index);
  };
  const body = element("div");
  const update = () => {
    const shown = chosen();
    if (!shown) return;
    const { id, track, index } = shown;
    menu.selectedIndex = pools().findIndex((it) => it.id === id);
    Object.assign(slider, { max: String(track.history.end), value: String(index) });
    slider.ariaValueText = moment(track.pool.time[index], track.group);
    for (const [at, [, key]] of stops.entries()) {
      buttons[at].hidden = whole()?.track.history[key] === undefined;
      buttons[at].ariaPressed = String(track === whole()?.track && track.history[key] === index);
    }
    fill(body, describe(shown, width));
  };
  update();
  // A saved picture has a copy of the panel, which must not take the place of the page's.
  queueMicrotask(() => {
    if (body.closest("main")) refresh = update;
  });
  return [element("div", "controls", pools().length > 1 && menu, ...buttons, slider), body];
}

const refreshSoon = oncePerFrame(() => state.panel === "Held" && refresh());
watch(["tracks"], () => {
  picked = undefined;
  refreshSoon();
});
watch(["picked"], () => {
  const pool = poolTracks.find((it) => it.id === state.picked?.track);
  if (!pool?.track.pool.hasBlocks || !state.picked) return;
  picked = { ...pool, index: state.picked.index };
  refreshSoon();
});

addPanel({ name: "Held", order: 0, isTall: true, isEmpty: () => !chosen(), render });
