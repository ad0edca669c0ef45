// The requests of aiperf exports. `timeline/trace/request_lanes.rs` names their details.

import { laneTracks, perTracks } from "#report/layout.js";
import { groups, labelOf, sites } from "#report/report.js";

/** @import { Column, Detail, Lanes } from "#report/types.js" */

/** @param {Lanes} lanes @param {string} name */
export function detailNamed({ details }, name) {
  return /** @type {Detail & {numbers: Column}} */ (details.find((it) => it.name === name));
}

/** A run has one for its finished requests, and one for the others. */
export const requestTracks = perTracks(() =>
  laneTracks.filter((it) => detailNamed(it.track.lanes, "x_request_id")),
);

const inResults = sites.map((site) => ["request", "sub-agent request"].includes(labelOf(site)));

/** Whether aiperf's own results count it. @param {Lanes} lanes @param {number} index */
export function isInResults(lanes, index) {
  return inResults[lanes.site[index]];
}

/** A track's run, if that is an export among several runs. @param {(typeof laneTracks)[0]} entry */
export function exportOf(entry) {
  return groups.length > 1 && detailNamed(entry.track.lanes, "x_request_id")
    ? entry.run
    : undefined;
}

/** @param {{run?: number}} row */
export function runName({ run }) {
  return groups.length > 1 && run !== undefined ? groups[run].title : undefined;
}

/** A table's column. */
export const RUN = { title: "run", value: runName };
