// Works out the columns that the page leaves out, since others imply them.
// `crates/views/src/report/moments.rs` is the other half.

import { lazy } from "#report/columns.js";

/** @import { Chosen, Column, Group, Lanes, Samples } from "#report/types.js" */

/** In the order of their numbers in the data. */
export const PHASES = ["begin", "end", "task"];
const [BEGIN, END, TASK] = PHASES.keys();

/** @param {object} owner @param {string} key @param {() => unknown} make It is called at the first use. */
function derive(owner, key, make) {
  Object.defineProperty(owner, key, { get: lazy(make), enumerable: true });
}

/** The rows whose edges are moments, each at its first slice. @param {Lanes[]} all */
function rowsOf(all) {
  return all.flatMap((lanes) => {
    if (!lanes.hasEnds) return [];
    const [start, length] = [new Float64Array(lanes.site.length), lanes.length.slice()];
    derive(lanes, "start", () => start);
    derive(lanes, "length", () => length);
    let stop = 0;
    return lanes.hasEnds.map((hasEnds, row) => {
      const first = lanes.roles[row] === "tasks" ? TASK : BEGIN;
      stop += lanes.sizes[row];
      const next = stop - lanes.sizes[row];
      return { lanes, start, length, site: lanes.site, hasEnds, next, phase: first };
    });
  });
}

/** Deals the moments out to the slices and the samples. @param {Group} group @param {Lanes[]} all @returns {Samples} */
function deal({ moments: { time: times, kind: kinds, samples: size }, lone }, all) {
  const rows = rowsOf(all);
  const [time, phase] = [new Float64Array(size), new Uint8Array(size)];
  const [site, row, item] = [0, 1, 2].map(() => new Int32Array(size));
  const [lonePhase, loneSite] = [lone.phase, lone.site];
  for (let moment = 0, sample = 0, alone = 0; moment < times.length; moment++) {
    const kind = kinds[moment] | 0;
    if (kind === 0) {
      time[sample] = times[moment];
      phase[sample] = lonePhase[alone];
      site[sample] = loneSite[alone];
      row[sample] = -1;
      item[sample++] = alone++;
      continue;
    }
    const edges = rows[(kind - 1) >> 1];
    const slice = edges.next;
    if (kind & 1) {
      time[sample] = times[moment];
      phase[sample] = edges.phase;
      site[sample] = edges.site[slice];
      row[sample] = kind >> 1;
      item[sample++] = slice;
    }
    if (edges.phase === END) edges.length[slice] = times[moment] - edges.start[slice];
    else edges.start[slice] = times[moment];
    if (edges.hasEnds) edges.phase = edges.phase === END ? BEGIN : END;
    if (edges.phase !== END) edges.next++;
  }
  const begins = lazy(() => {
    const latest = new Int32Array(rows.length).fill(-1);
    return row.map((own, sample) => {
      if (own < 0) return -1;
      const before = latest[own];
      latest[own] = sample;
      return item[before] === item[sample] ? before : -1;
    });
  });
  return {
    time,
    phase,
    site,
    item,
    lanesOf: (it) => rows[row[it]]?.lanes,
    beginOf: (it) => begins()[it],
  };
}

/** The samples of some sites. @param {Samples} samples @param {Column} sites @param {boolean} onlyEnds @param {number} size */
function samplesOf({ site, phase }, sites, onlyEnds, size) {
  const isChosen = new Uint8Array(1 + sites.reduce((most, it) => Math.max(most, it), 0));
  for (const it of sites) isChosen[it] = 1;
  const found = new Float64Array(size);
  for (let sample = 0, count = 0; count < size; sample++) {
    found[count] = sample;
    if (site[sample] < isChosen.length && (!onlyEnds || phase[sample] === END))
      count += isChosen[site[sample]];
  }
  return found;
}

/** A slice that is no block has 0 for its total and its longest, which are its length. @param {Lanes} lanes @param {boolean} hasBlocks */
function fillInBlocks(lanes, hasBlocks) {
  /** @param {Column} own */
  const filled = (own) => {
    const { count, length } = lanes;
    return own.map((it, index) => (count[index] > 1 ? it : length[index]));
  };
  derive(lanes, "total", () => (hasBlocks ? filled(lanes.blocks.total) : lanes.length));
  derive(lanes, "longest", () => (hasBlocks ? filled(lanes.blocks.longest) : lanes.length));
}

/** Gives a group the columns that `types.d.ts` marks as derived. @param {Group} group */
export function complete(group) {
  const all = group.tracks.filter((it) => it.kind === "lanes");
  group.samples = deal(group, all);
  for (const lanes of all) fillInBlocks(lanes, group.merged.slices > 0);
  /** The gauges of one ring mostly have the same samples. @type {Map<Column, Column>[]} */
  const known = [new Map(), new Map()];
  /** @param {Chosen} chosen @param {boolean} onlyEnds @param {Column} values */
  const listed = ({ sites, indices }, onlyEnds, values) => {
    if (!sites) return indices;
    const found =
      known[+onlyEnds].get(sites) ?? samplesOf(group.samples, sites, onlyEnds, values.length);
    known[+onlyEnds].set(sites, found);
    return found;
  };
  for (const track of group.tracks) {
    if (track.kind === "gauge") {
      const { exits } = track;
      derive(track, "sample", () => listed(track.chosen, false, track.level));
      derive(exits, "sample", () => listed(exits.chosen, true, exits.allocated));
    } else if (track.kind === "chart") {
      const { time } = group.moments;
      for (const curve of track.curves.filter((it) => "moment" in it))
        derive(curve, "time", () => curve.moment?.map((it) => time[it]));
    }
  }
}
