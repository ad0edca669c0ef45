// The tracks, and where each lies from the top.

import { anchorOf, itemAt } from "#report/anchor.js";
import { cached, lazy } from "#report/columns.js";
import { groups, perReport, report } from "#report/report.js";
import { state, toggle, update, watch } from "#report/state.js";
import { chartTrack } from "#report/tracks/chart.js";
import { bandTrack, heatmapTrack } from "#report/tracks/durations.js";
import { minorGauges, occupancyTrack, perScopeTrack } from "#report/tracks/gauge.js";
import { LanesTrack } from "#report/tracks/lanes.js";
import { PoolTrack } from "#report/tracks/pool.js";
import { Box, FOLDED_HEIGHT } from "#report/tracks/track.js";

/** @import { State, Stretch } from "#report/state.js" */
/** @import { Track } from "#report/tracks/track.js" */
/** @import { Group } from "#report/types.js" */

const HEADING_HEIGHT = 24;
/** A higher track starts folded, so that what is under it can be found. */
const HIGHEST_UNFOLDED = 4000;

/** @param {Group["tracks"][0]} data @param {Group} group @param {number} id @returns {() => Track} */
function trackOf(data, group, id) {
  if (data.kind === "lanes") return lazy(() => new LanesTrack(data, group, id));
  if (data.kind === "pool") return lazy(() => new PoolTrack(data, group));
  if (data.kind === "chart") return lazy(() => chartTrack(data, group));
  if (data.kind === "band") return lazy(() => bandTrack(data, group));
  if (data.kind === "heatmap") return lazy(() => heatmapTrack(data, group));
  const [inUse, perScope] = [occupancyTrack, perScopeTrack].map((of) =>
    lazy(() => of(data, group)),
  );
  return () => (state.perScope && data.exits.sample.length > 0 ? perScope() : inUse());
}

/** @typedef {{run: number, group: Group, data: Group["tracks"][0], track: () => Track}} Entry */

/** @param {Omit<Entry, "track">} entry @param {number} id @returns {Entry} */
export function entryOf(entry, id) {
  return { ...entry, track: trackOf(entry.data, entry.group, id) };
}

/** Lists the tracks of lanes and of pools, each with its index among the entries. @param {Entry[]} entries */
export function listed(entries) {
  return {
    entries,
    laneTracks: entries.flatMap(({ track, data, run }, id) =>
      data.kind === "lanes" ? [{ id, run, track: /** @type {LanesTrack} */ (track()) }] : [],
    ),
    poolTracks: entries.flatMap(({ track, data }, id) =>
      data.kind === "pool" ? [{ id, track: /** @type {PoolTrack} */ (track()) }] : [],
    ),
  };
}

/** Every track of every run, from the runs that died. An `Item` names one by its index here. */
export const wholeTracks = perReport(() =>
  listed(
    report.health.worstFirst
      .flatMap((run) => groups[run].tracks.map((data) => ({ run, group: groups[run], data })))
      .map(entryOf),
  ),
);

/** The same tracks, as a server has sent them for one stretch. @typedef {Stretch & ReturnType<typeof listed>} Detail */

/** What is drawn in place of the whole tracks, if anything is. @type {Detail | undefined} */
export let detail;
/** Those that are drawn. */
export let { entries, laneTracks, poolTracks } = wholeTracks();

/** Makes the value once for each set of tracks that is drawn. @template T @param {() => T} make */
export function perTracks(make) {
  return cached(() => entries, make);
}

/** Whether a stretch has all that there is to see of another. @param {Stretch} outer @param {Stretch} inner */
export function covers(outer, inner) {
  const { start, end } = report.timeline;
  return outer.from <= Math.max(start, inner.from) && Math.min(end, inner.to) <= outer.to;
}

/** The most detailed that have all of a stretch. @param {Stretch} stretch */
export function tracksFor(stretch) {
  return detail && covers(detail, stretch) ? detail : wholeTracks();
}

/** Names the selection in a way that outlasts the tracks. */
export function pickedAnchor() {
  return state.anchor ?? (state.picked && anchorOf(entries, state.picked));
}

/** @param {Detail | undefined} next @param {Partial<State>} changes They are made in the same step. */
export function showTracks(next, changes = {}) {
  const { anchor = pickedAnchor() } = changes;
  detail = next;
  ({ entries, laneTracks, poolTracks } = next ?? wholeTracks());
  update({ ...changes, tracks: state.tracks + 1, picked: itemAt(entries, anchor), anchor });
}

/** For what looks all through the run. The detail of its find then follows. */
export function showWholeTracks() {
  if (detail) showTracks(undefined);
}

/**
 * A track, or without one a group's heading.
 * @typedef {object} Strip
 * @property {string} key
 * @property {Group} group
 * @property {Track} [track]
 * @property {number} id The track's index among the entries, or -1.
 * @property {number} top
 * @property {number} height
 * @property {boolean} isFolded
 */

/** The tracks that start folded. @type {() => Set<unknown>} */
const minor = perReport(() => {
  const high = wholeTracks().laneTracks.filter(({ track }) => track.height > HIGHEST_UNFOLDED);
  return new Set([...groups.flatMap(minorGauges), ...high.map(({ track }) => track.lanes)]);
});

/** @param {number} id */
function isTrackFolded(id) {
  return state.flipped.includes(`t${id}`) !== minor().has(wholeTracks().entries[id].data);
}

/** @param {number[]} least The least height of each strip. */
function arrange(least = []) {
  /** @type {Strip[]} */
  const strips = [];
  let height = 0;
  /** @param {Omit<Strip, "top">} strip */
  const add = (strip) => {
    const own = Math.max(strip.height, least[strips.length] ?? 0);
    strips.push({ ...strip, top: height, height: own });
    height += own;
  };
  /** @param {number[]} ids */
  const addTracks = (ids) => {
    for (const [at, id] of ids.entries()) {
      const { run, track } = entries[id];
      const [key, group] = [`g${run}`, groups[run]];
      const isHidden = groups.length > 1 && state.flipped.includes(key);
      if (groups.length > 1 && entries[ids[at - 1]]?.run !== run) {
        add({ key, group, id: -1, height: HEADING_HEIGHT, isFolded: isHidden });
      }
      if (isHidden) continue;
      const isFolded = isTrackFolded(id);
      // A stretch may have fewer rows, and what is below must not jump.
      const heights = () => [track, wholeTracks().entries[id].track].map((it) => it().height);
      const height = isFolded ? FOLDED_HEIGHT : Math.max(...heights());
      add({ key: `t${id}`, group, track: track(), id, height, isFolded });
    }
  };
  const isPinned = (/** @type {number} */ id) =>
    [`t${id}`, `g${entries[id].run}`].some((key) => state.pinned.includes(key));
  addTracks([...entries.keys()].filter(isPinned));
  const pinnedHeight = height;
  addTracks([...entries.keys()].filter((id) => !isPinned(id)));
  return { strips, height, pinnedHeight };
}

export const layout = arrange();
/** What the layout depends on. @type {(keyof State)[]} */
export const ARRANGING = ["flipped", "pinned", "rowZoom", "perScope", "tracks"];
watch(ARRANGING, () => {
  for (const { track } of new Set([...laneTracks, ...wholeTracks().laneTracks])) track.arrange();
  Object.assign(layout, arrange());
});

/** @param {number[]} heights The least for each strip. */
export function makeRoom(heights) {
  Object.assign(layout, arrange(heights));
}

/** @param {string} key */
export function flip(key) {
  toggle("flipped", key);
}

/** Unfolds a track and its group, and the tree of one of its slices. @param {number} id */
export function unfold(id, index = -1) {
  const lanes = laneTracks.find((it) => it.id === id)?.track;
  if (lanes?.folded?.[index]) flip(lanes.treeKey(index));
  if (state.flipped.includes(`g${entries[id].run}`)) flip(`g${entries[id].run}`);
  if (isTrackFolded(id)) flip(`t${id}`);
}

/** @param {Strip} strip @param {number} width @param {number} scroll */
export function boxOf({ group, top, height, isFolded }, width, scroll) {
  const { from, to } = state.view;
  return new Box(from - group.offset, to - group.offset, width, top - scroll, height, isFolded);
}
