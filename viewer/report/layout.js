// The tracks, and where each lies from the top.

import { lazy } from "#report/columns.js";
import { groups, report } from "#report/report.js";
import { state, update, watch } from "#report/state.js";
import { chartTrack } from "#report/tracks/chart.js";
import { bandTrack, heatmapTrack } from "#report/tracks/durations.js";
import { minorGauges, occupancyTrack, perScopeTrack } from "#report/tracks/gauge.js";
import { LanesTrack } from "#report/tracks/lanes.js";
import { PoolTrack } from "#report/tracks/pool.js";
import { Box, FOLDED_HEIGHT } from "#report/tracks/track.js";

/** @import { Track } from "#report/tracks/track.js" */
/** @import { Group } from "#report/types.js" */

const HEADING_HEIGHT = 24;
/** A higher track starts folded, so that what is under it can be found. */
const HIGHEST_UNFOLDED = 4000;

/** @param {Group["tracks"][0]} data @param {Group} group @returns {() => Track} */
function trackOf(data, group) {
  if (data.kind === "lanes") return lazy(() => new LanesTrack(data, group));
  if (data.kind === "pool") return lazy(() => new PoolTrack(data, group));
  if (data.kind === "chart") return lazy(() => chartTrack(data, group));
  if (data.kind === "band") return lazy(() => bandTrack(data, group));
  if (data.kind === "heatmap") return lazy(() => heatmapTrack(data, group));
  const [inUse, perScope] = [occupancyTrack, perScopeTrack].map((of) =>
    lazy(() => of(data, group)),
  );
  return () => (state.perScope && data.exits.sample.length > 0 ? perScope() : inUse());
}

/** Every track of every run, from the runs that died. An `Item` names one by its index here. */
export const entries = report.health.worstFirst.flatMap((run) => {
  const group = groups[run];
  return group.tracks.map((data) => ({ run, group, data, track: trackOf(data, group) }));
});

/** The tracks of lanes, each with its index among the entries. */
export const laneTracks = entries.flatMap(({ track, data }, id) =>
  data.kind === "lanes" ? [{ id, track: /** @type {LanesTrack} */ (track()) }] : [],
);

/** The same for pools. */
export const poolTracks = entries.flatMap(({ track, data }, id) =>
  data.kind === "pool" ? [{ id, track: /** @type {PoolTrack} */ (track()) }] : [],
);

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

/** @type {Set<unknown>} */
const minor = new Set(groups.flatMap(minorGauges));

/** @param {number} id */
function isTrackFolded(id) {
  const { data, track } = entries[id];
  const startsFolded = minor.has(data) || track().height > HIGHEST_UNFOLDED;
  return state.flipped.includes(`t${id}`) !== startsFolded;
}

function arrange() {
  /** @type {Strip[]} */
  const strips = [];
  let height = 0;
  /** @param {Omit<Strip, "top">} strip */
  const add = (strip) => {
    strips.push({ ...strip, top: height });
    height += strip.height;
  };
  for (const [id, { run, group, track }] of entries.entries()) {
    const key = `g${run}`;
    const isHidden = groups.length > 1 && state.flipped.includes(key);
    if (groups.length > 1 && entries[id - 1]?.run !== run) {
      add({ key, group, id: -1, height: HEADING_HEIGHT, isFolded: isHidden });
    }
    if (isHidden) continue;
    const isFolded = isTrackFolded(id);
    const height = isFolded ? FOLDED_HEIGHT : track().height;
    add({ key: `t${id}`, group, track: track(), id, height, isFolded });
  }
  return { strips, height };
}

export const layout = arrange();
watch(["flipped", "perScope"], () => Object.assign(layout, arrange()));

/** @param {string} key */
export function flip(key) {
  const others = state.flipped.filter((it) => it !== key);
  update({ flipped: others.length < state.flipped.length ? others : [...others, key] });
}

/** Unfolds a track and its group. @param {number} id */
export function unfold(id) {
  if (state.flipped.includes(`g${entries[id].run}`)) flip(`g${entries[id].run}`);
  if (isTrackFolded(id)) flip(`t${id}`);
}

/** @param {Strip} strip @param {number} width @param {number} scroll */
export function boxOf({ group, top, height, isFolded }, width, scroll) {
  const { from, to } = state.view;
  return new Box(from - group.offset, to - group.offset, width, top - scroll, height, isFolded);
}
