// The summary's timings of requests: each export's own rows, and their slowest requests.

import { showWholeTracks } from "#report/layout.js";
import { reveal } from "#report/navigate.js";
import { groups, labelOf, perReport, report, sites } from "#report/report.js";
import { detailNamed, isInResults, requestTracks } from "#report/requests/columns.js";
import { update, WHOLE } from "#report/state.js";

/** @import { Stretch } from "#report/state.js" */
/** @import { Site, Timing } from "#report/types.js" */

/** The rows that time a part of a request, each with the detail that has that part. */
const PARTS = new Map([
  ["time to first token", "first token"],
  ["decode", "decode"],
]);

/** With a row for each export, since they are separate benchmarks. */
export const spanRows = perReport(() =>
  report.summary.spans.flatMap((row) => row.exports ?? [row]),
);

/** @param {Timing} row */
export function isOfRequests(row) {
  return row.exports !== undefined || (groups.length === 1 && requestTracks().length > 0);
}

/**
 * Selects the slowest request of a row that no search stands for: one of a part of a request, or
 * of one export among several. Returns whether it is such a row.
 * @param {Site & {run?: number}} row @param {Stretch} [within]
 */
export function goToSlowest(row, within) {
  const part = PARTS.get(labelOf(row));
  if (row.run === undefined && (!part || groups.length > 1)) return false;
  showWholeTracks();
  let slowest = { track: -1, index: 0, time: -1 };
  for (const { id, run, track } of requestTracks()) {
    if (run !== (row.run ?? 0)) continue;
    const { lanes, group } = track;
    const [from, to] = [(within ?? WHOLE).from - group.offset, (within ?? WHOLE).to - group.offset];
    const times = part ? detailNamed(lanes, part).numbers : lanes.longest;
    for (const [index, time] of times.entries()) {
      const start = lanes.start[index];
      if (!(time > slowest.time) || start > to || start + lanes.length[index] < from) continue;
      if (part ? isInResults(lanes, index) : labelOf(sites[lanes.site[index]]) === labelOf(row))
        slowest = { track: id, index, time };
    }
  }
  if (slowest.track < 0) return false;
  reveal({ track: slowest.track, index: slowest.index }, within);
  if (!within) update({ panel: "Selection" });
  return true;
}
