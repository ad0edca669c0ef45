// Arrows from where a task was submitted to where it ran, and from a parent to its children.
//
// The trace shows a hand-over only as a span that began on one thread and ended on another.

import { colour, css, cssColour, mix } from "#common/theme.js";
import { lastUpTo } from "#report/columns.js";
import { laneTracks, layout, perTracks } from "#report/layout.js";
import { state } from "#report/state.js";
import { firstReaching, rowOf } from "#report/tracks/slices.js";

/** @import { Strip } from "#report/layout.js" */
/** @import { Item } from "#report/state.js" */
/** @import { LanesTrack } from "#report/tracks/lanes.js" */
/** @import { Box } from "#report/tracks/track.js" */

/** An index of -1 means that the thread was in no scope. @typedef {Item & {time: number}} End */
/** A hand-over has its `span`. @typedef {{from: End, to: End, span?: Item}} Arrow */
/** @typedef {{id: number, track: LanesTrack}} Entry */

/** With less than this many pixels for each, arrows would hide the bars. */
const LEAST_SPACING = 3;
/** More arrows than this are fainter. */
const FEW = 60;
/** The most slices of a track that are looked at for one picture or one selection. */
const MOST_VISITED = 4000;
/** How many of a thread's task records, on each side of a span's begin, may be its task's. */
const NEAR_TASKS = 8;
const HEAD = 5;

const sources = perTracks(() =>
  laneTracks.filter(({ track }) => track.lanes.threads || track.trees?.hasChildren),
);
export const hasArrows = () => sources().length > 0;
const byId = perTracks(() => new Map(laneTracks.map((it) => [it.id, it])));
const byThread = perTracks(
  () => new Map(laneTracks.map((it) => [`${it.run} ${it.track.lanes.tid}`, it])),
);

/** The innermost scope that is open at a time, or -1. @param {LanesTrack} thread @param {number} time */
function scopeAt({ lanes: { start, length }, rows }, time) {
  for (let depth = rows.length - 1; depth >= 0; depth--) {
    const { role, first, stop } = rows[depth];
    const index = role === "scopes" ? lastUpTo(start, time, first, stop) : -1;
    if (index >= first && start[index] + length[index] >= time) return index;
  }
  return -1;
}

/** @param {LanesTrack} one @param {number} index @param {LanesTrack} other @param {number} otherIndex */
function haveOneId({ lanes: { id } }, index, { lanes: other }, otherIndex) {
  return id.low[index] === other.id.low[otherIndex] && id.high[index] === other.id.high[otherIndex];
}

/** The record of the task that has a span's id, or -1. @param {LanesTrack} thread @param {LanesTrack} spans @param {number} span */
function taskOf(thread, spans, span) {
  const row = thread.rows.find((it) => it.role === "tasks");
  if (!row) return -1;
  const before = lastUpTo(thread.lanes.start, spans.lanes.start[span], row.first, row.stop);
  for (let away = 0; away < NEAR_TASKS; away++) {
    for (const index of [before - away, before + 1 + away]) {
      const isTask = index >= row.first && index < row.stop && thread.lanes.count[index] === 1;
      if (isTask && haveOneId(thread, index, spans, span)) return index;
    }
  }
  return -1;
}

/** @param {LanesTrack} spans @param {number} index */
function isHandedOver({ lanes }, index) {
  return Boolean(lanes.threads?.began[index]) && lanes.count[index] === 1;
}

/** @param {Entry} spans @param {number} index @returns {Arrow[]} */
function handOver({ id, track }, index) {
  if (!isHandedOver(track, index)) return [];
  const { start, length, threads } = track.lanes;
  const [giver, taker] = [threads?.began, threads?.ended].map((tids) =>
    byThread().get(`${byId().get(id)?.run} ${tids?.[index]}`),
  );
  if (!giver || !taker) return [];
  const [began, ended] = [start[index], start[index] + length[index]];
  const task = taskOf(giver.track, track, index);
  const from =
    task < 0
      ? { track: giver.id, index: scopeAt(giver.track, began), time: began }
      : { track: giver.id, index: task, time: giver.track.lanes.start[task] };
  const scope = scopeAt(taker.track, ended);
  const { start: starts, count } = taker.track.lanes;
  // The start of a scope that was open before the hand-over is not the task's.
  const time = count[scope] === 1 && starts[scope] >= began ? starts[scope] : ended;
  return [{ from, to: { track: taker.id, index: scope, time }, span: { track: id, index } }];
}

/** To the start of a slice's span or conversation. @param {Entry} entry @param {number} index @returns {Arrow[]} */
function fromParent({ id, track: { trees, lanes } }, index) {
  const parent = trees?.parentOf(index) ?? -1;
  if (!trees || parent < 0) return [];
  const first = trees.firstOf(index);
  const [time, began] = [lanes.start[first], lanes.start[parent]];
  const left = Math.max(began, Math.min(time, began + lanes.length[parent]));
  return [
    { from: { track: id, index: parent, time: left }, to: { track: id, index: first, time } },
  ];
}

/** @param {Item} one @param {Item} other */
export function isSameItem(one, other) {
  return one.track === other.track && one.index === other.index;
}

/** The hand-overs that start or end at one of a thread's scopes or tasks. @param {Entry} thread @param {Item} item */
function handOversAt({ track: thread }, item) {
  const { tid, start, length } = thread.lanes;
  const isTask = rowOf(thread.rows, item.index).role === "tasks";
  const isInside = (/** @type {number} */ time) =>
    time >= start[item.index] && time <= start[item.index] + length[item.index];
  return sources().flatMap((entry) => {
    const { lanes, group, size } = entry.track;
    if (!lanes.threads || group !== thread.group) return [];
    const { began, ended } = lanes.threads;
    const near = [];
    for (let span = 0; span < size && near.length < MOST_VISITED; span++) {
      const isNear = isTask
        ? haveOneId(thread, item.index, entry.track, span)
        : (began[span] === tid && isInside(lanes.start[span])) ||
          (ended[span] === tid && isInside(lanes.start[span] + lanes.length[span]));
      if (isNear) near.push(span);
    }
    return near
      .flatMap((span) => handOver(entry, span))
      .filter(({ from, to }) => isSameItem(from, item) || isSameItem(to, item))
      .sort((one, other) => one.from.time - other.from.time);
  });
}

/** @type {WeakMap<Item, {handOvers: Arrow[], parent: Arrow[], children: Arrow[]}>} */
const known = new WeakMap();

/** @param {Item} item */
export function arrowsAt(item) {
  const entry = byId().get(item.track);
  if (!entry || !hasArrows()) return { handOvers: [], parent: [], children: [] };
  const { lanes, trees } = entry.track;
  const arrows = known.get(item) ?? {
    handOvers: lanes.tid === null ? handOver(entry, item.index) : handOversAt(entry, item),
    parent: fromParent(entry, item.index),
    children: (trees?.childrenOf(item.index) ?? [])
      .slice(0, MOST_VISITED)
      .flatMap((child) => fromParent(entry, child)),
  };
  known.set(item, arrows);
  return arrows;
}

/** Those of the slices in view, or nothing if there are more than `most`. @param {Entry} entry @param {number} most */
function arrowsInView(entry, most) {
  const { track } = entry;
  const { lanes, rows, group, trees, folded, pinned } = track;
  const [from, to] = [state.view.from - group.offset, state.view.to - group.offset];
  const [handed, children] = /** @type {number[][]} */ ([[], []]);
  let visited = 0;
  for (const row of rows) {
    let index = firstReaching(lanes, row, from);
    for (; index < row.stop && lanes.start[index] <= to; index++) {
      if (++visited > MOST_VISITED) return undefined;
      if (pinned?.[index] === 0 || lanes.start[index] + lanes.length[index] < from) continue;
      if (isHandedOver(track, index)) handed.push(index);
      if (trees?.isChild(index) && !folded?.[index] && trees.firstOf(index) === index)
        children.push(index);
    }
  }
  if (handed.length + children.length > most) return undefined;
  return [
    ...handed.flatMap((index) => handOver(entry, index)),
    ...children.flatMap((index) => fromParent(entry, index)),
  ];
}

/**
 * @param {CanvasRenderingContext2D} context @param {Arrow[]} arrows
 * @param {(strip: Strip) => Box} boxOf
 */
function draw(context, arrows, boxOf) {
  if (arrows.length === 0) return;
  const strips = new Map(layout.strips.map((it) => [it.id, it]));
  /** @param {End} end */
  const place = ({ track, index, time }) => {
    const strip = strips.get(track);
    if (!strip) return undefined;
    const box = boxOf(strip);
    const outline = index < 0 ? undefined : strip.track?.outline(box, index);
    const [, , top, bottom] = outline ?? [0, 0, box.top + 3, box.top + box.height - 4];
    return { x: box.x(time), top, bottom };
  };
  const [lines, heads] = [new Path2D(), new Path2D()];
  for (const arrow of arrows) {
    const [from, to] = [place(arrow.from), place(arrow.to)];
    if (!from || !to || from.top === to.top) continue;
    const way = Math.sign(to.top - from.top);
    // A canvas loses its precision far outside.
    const [x0, x1] = [from.x, to.x].map((x) => Math.max(-1e5, Math.min(x, 1e5)) + 0.5);
    // Both ends keep clear of the bars' labels.
    const [tail, tip] = way > 0 ? [from.bottom - 3, to.top + 3] : [from.top + 3, to.bottom - 3];
    const [neck, half] = [tip - way * HEAD, (tail + tip) / 2];
    lines.moveTo(x0, tail);
    lines.bezierCurveTo(x0, half, x1, half, x1, neck);
    heads.moveTo(x1, tip);
    heads.lineTo(x1 - 0.6 * HEAD, neck);
    heads.lineTo(x1 + 0.6 * HEAD, neck);
    heads.rect(x0 - 1.5, tail - 1.5, 3, 3);
  }
  context.stroke(lines);
  context.fill(heads);
}

/** What `arrowsInView` found, for as long as only the pointer moves. */
let last = {
  view: state.view,
  strips: layout.strips,
  width: 0,
  arrows: /** @type {Arrow[]} */ ([]),
  isCrowded: false,
};

/** `isCrowded` says that some are left out. @param {number} width */
export function allArrows(width) {
  if (!state.showsArrows) return { arrows: [], isCrowded: false };
  const [{ view }, { strips }] = [state, layout];
  if (last.view !== view || last.strips !== strips || last.width !== width) {
    const found = sources().map((it) => arrowsInView(it, width / LEAST_SPACING));
    const arrows = found.flatMap((it) => it ?? []);
    last = { view, strips, width, arrows, isCrowded: found.includes(undefined) };
  }
  return last;
}

/**
 * Draws all that there is room for, faintly.
 * @param {CanvasRenderingContext2D} context @param {number} width
 * @param {(strip: Strip) => Box} boxOf
 */
export function paintAllArrows(context, width, boxOf) {
  const { arrows } = allArrows(width);
  const faint = mix(colour("faint"), colour("background"), arrows.length > FEW ? 0.5 : 0);
  [context.strokeStyle, context.fillStyle, context.lineWidth] = [css(faint), css(faint), 1];
  draw(context, arrows, boxOf);
}

/** @type {typeof paintAllArrows} */
export function paintPickedArrows(context, width, boxOf) {
  const own = state.picked ? Object.values(arrowsAt(state.picked)) : [];
  const accent = cssColour("accent");
  [context.strokeStyle, context.fillStyle, context.lineWidth] = [accent, accent, 1.5];
  draw(
    context,
    own.flatMap((it) => it.slice(0, width / LEAST_SPACING)),
    boxOf,
  );
}
