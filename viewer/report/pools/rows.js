// The summary's pools, and the ways from them to the timeline.

import { exact } from "#common/format.js";
import { poolTracks, showWholeTracks } from "#report/layout.js";
import { reveal } from "#report/navigate.js";
import { groups, perReport, report } from "#report/report.js";
import { update } from "#report/state.js";

/** @import { PoolRow, Stop } from "#report/types.js" */

/** @param {PoolRow} pool */
function failedAt({ failures: { first } }) {
  return first ? groups[first.run ?? 0].offset + (first.ts ?? 0) : Infinity;
}

/** The one that failed first, or else the fullest, comes first. */
export const poolRows = perReport(() =>
  report.pools.toSorted(
    (one, other) => failedAt(one) - failedAt(other) || (other.share ?? -1) - (one.share ?? -1),
  ),
);

/** Why a figure is a lower bound, if it is one. @param {PoolRow} pool @param {Stop} stop */
export function doubtAt(pool, stop) {
  if (stop === "firstFailure") return pool.failures.first?.lower_bounds?.holders;
  return pool.lower_bounds?.[stop === "end" ? "live" : "peak"];
}

/** How much was free at the first failure. @param {PoolRow} pool */
export function roomAtFailure({ failures: { first }, capacity, unit }) {
  const of = capacity ? ` of ${exact(capacity, unit)}` : "";
  if (!first) return "";
  if (first.free === null) {
    return first.last_level === undefined
      ? `How much was free is unknown, as ${first.unavailable?.free}.`
      : `The last sample before it had ${exact(first.last_level, unit)}${of} in use.`;
  }
  const largest =
    first.largest_free === null
      ? `is unknown, as ${first.unavailable?.largest_free}`
      : `was ${exact(first.largest_free, unit)}`;
  return `${exact(first.free, unit)}${of} free; the largest free block ${largest}.`;
}

/** Shows that moment, or the tables if the timeline lacks it. @param {PoolRow} pool @param {Stop} stop */
export function goToPool(pool, stop) {
  showWholeTracks();
  const own = poolTracks.filter(
    ({ track }) => track.pool.resource === pool.resource && track.pool.ring === pool.ring,
  );
  const left = (/** @type {typeof own[0]} */ { track: { history } }) => history.level[history.end];
  const run = (stop === "peak" ? pool.run : pool.failures.first?.run) ?? 0;
  const found =
    stop === "end"
      ? own.sort((one, other) => left(other) - left(one))[0]
      : own.find(({ track }) => track.group === groups[run]);
  const index = found?.track.history[stop];
  update({ pool: poolRows().indexOf(pool) });
  if (!found || index === undefined) return update({ panel: "Pools" });
  reveal({ track: found.id, index });
  update({ panel: found.track.panel ?? "Selection" });
}
