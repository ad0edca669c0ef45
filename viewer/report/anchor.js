// Names an item by its time, so that it can be found in a track of more or less detail.

import { firstReaching, rowOf } from "#report/tracks/slices.js";

/** @import { Entry } from "#report/layout.js" */
/** @import { Item } from "#report/state.js" */
/** @import { LanesTrack } from "#report/tracks/lanes.js" */

/**
 * The last three fields are a slice's, and 0 for a point.
 * @typedef {Record<(typeof FIELDS)[number], number>} Anchor
 */
export const FIELDS = /** @type {const} */ (["track", "start", "length", "row", "site", "count"]);

/** @param {Entry[]} entries @param {Item} item @returns {Anchor} */
export function anchorOf(entries, { track: id, index }) {
  const { data, track } = entries[id];
  const { start, end } = track().describe(index);
  const point = { track: id, start, length: end - start, row: 0, site: 0, count: 0 };
  if (data.kind !== "lanes") return point;
  const { rows } = /** @type {LanesTrack} */ (track());
  const row = rows.indexOf(rowOf(rows, index));
  return { ...point, row, site: data.site[index], count: data.count[index] };
}

/** The same slice, or the longest member of a block, or else the block that has it. @param {LanesTrack} track @param {Anchor} anchor */
function findSlice({ lanes, rows }, anchor) {
  const { start, length, longest, site, count } = lanes;
  const last = anchor.start + (anchor.count > 1 ? anchor.length : 0);
  let best = { index: -1, rank: [0, 0] };
  for (const [number, row] of rows.entries()) {
    const distance = Math.abs(number - anchor.row);
    let index = firstReaching(lanes, row, anchor.start);
    for (; index < row.stop && start[index] <= last; index++) {
      const isInside = start[index] >= anchor.start && site[index] === anchor.site;
      const isAround = count[index] > 1 && start[index] + length[index] >= anchor.start;
      // An open scope grows, and a task has the site of its scope.
      const likeness = anchor.count > 1 ? longest[index] : -Math.abs(length[index] - anchor.length);
      const isSame = isInside && (count[index] === 1 || anchor.count > 1);
      const rank = isSame ? [2, likeness - distance / rows.length] : [Number(isAround), -distance];
      if (rank[0] > 0 && (rank[0] - best.rank[0] || rank[1] - best.rank[1]) > 0)
        best = { index, rank };
    }
  }
  return best.index;
}

/** The last that is not later. @param {Entry} entry @param {number} time */
function findPoint({ track, group }, time) {
  let [low, high] = [0, time < group.start || time > group.end ? 0 : track().size];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (track().describe(middle).start <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** @param {Entry[]} entries @param {Anchor | null} anchor @returns {Item | null} */
export function itemAt(entries, anchor) {
  const entry = anchor && entries[anchor.track];
  // Each heatmap has cells of its own.
  if (!anchor || !entry || entry.data.kind === "heatmap") return null;
  const index =
    entry.data.kind === "lanes"
      ? findSlice(/** @type {LanesTrack} */ (entry.track()), anchor)
      : findPoint(entry, anchor.start);
  return index < 0 ? null : { track: anchor.track, index };
}
