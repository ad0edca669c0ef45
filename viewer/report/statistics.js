// Figures for a stretch of time. Whatever reaches past its ends is clipped to them.

import { lastUpTo } from "#report/columns.js";
import { tracksFor } from "#report/layout.js";
import { nestingOf } from "#report/nesting.js";
import { runPrefix, sites } from "#report/report.js";
import { exportOf } from "#report/requests/columns.js";
import { firstReaching } from "#report/tracks/slices.js";

/** @import { Stretch } from "#report/state.js" */
/** @import { Series } from "#report/tracks/track.js" */
/** @import { Site } from "#report/types.js" */

/** A block's names are lost, and so is how much of it lies on each side of an end. */
const MERGED = { site: "", name: "(merged; estimated at the ends)" };

/** @typedef {Site & {count: number, total: number, self: number | null, longest: number, run?: number}} Sums */

/**
 * A total counts a scope that recurs only at its outermost level. Spans don't nest, and have no self time.
 * @param {Stretch} range
 */
export function sliceStatistics(range) {
  /** By the export that has rows of its own, and then by the site's index or -1 for blocks. @type {Map<number | undefined, Map<number, Sums>>} */
  const byExport = new Map();
  let tasks = 0;
  for (const entry of tracksFor(range).laneTracks) {
    const { lanes, rows, group } = entry.track;
    const run = exportOf(entry);
    const bySite = byExport.get(run) ?? new Map();
    byExport.set(run, bySite);
    const [from, to] = [range.from - group.offset, range.to - group.offset];
    const { start, length, count, total, longest } = lanes;
    /** @param {number} index */
    const sumsOf = (index) => {
      const key = count[index] > 1 ? -1 : lanes.site[index];
      let sums = bySite.get(key);
      if (!sums) {
        sums = { ...(sites[key] ?? MERGED), count: 0, total: 0, self: null, longest: 0, run };
        bySite.set(key, sums);
      }
      return sums;
    };
    for (const row of rows.filter((it) => it.role !== "gaps" && it.role !== "starts")) {
      const nesting = row.role === "scopes" ? nestingOf(lanes, rows) : undefined;
      for (
        let index = firstReaching(lanes, row, from);
        index < row.stop && start[index] <= to;
        index++
      ) {
        const inside = Math.min(to, start[index] + length[index]) - Math.max(from, start[index]);
        if (inside < 0 || (inside === 0 && length[index] > 0)) continue;
        const isBlock = count[index] > 1;
        const part = length[index] > 0 ? inside / length[index] : 1;
        const many = isBlock ? Math.round(count[index] * part) : 1;
        if (row.role === "tasks") {
          tasks += many;
          continue;
        }
        const [sums, time] = [sumsOf(index), isBlock ? total[index] * part : inside];
        sums.count += many;
        sums.longest = Math.max(sums.longest, Math.min(inside, longest[index]));
        if (!nesting?.recurs[index]) sums.total += time;
        if (!nesting) continue;
        sums.self = (sums.self ?? 0) + time;
        const outer = nesting.parent[index] >= 0 && sumsOf(nesting.parent[index]);
        if (outer) outer.self = Math.max(0, (outer.self ?? 0) - time);
      }
    }
  }
  const rows = [...byExport.values()]
    .flatMap((it) => [...it.values()])
    .filter((it) => it.count > 0);
  return { tasks, rows: rows.sort((one, other) => other.total - one.total) };
}

/** The mean is over time. @param {Series} series @param {number} from @param {number} to */
function figuresOf({ time, value, isGap }, from, to) {
  const first = Math.max(0, lastUpTo(time, from));
  let [low, high, area] = [Infinity, -Infinity, 0];
  for (let index = first; index < time.length && time[index] <= to; index++) {
    if (isGap?.(index)) {
      area = Number.NaN;
      if (value[index] === 0 || time[index] < from) continue;
    }
    // A sum drops to 0 as its run ends, which says nothing of the range.
    if (time[index] < to || index === first) low = Math.min(low, value[index]);
    high = Math.max(high, value[index]);
    area += value[index] * (Math.min(to, time[index + 1] ?? to) - Math.max(from, time[index]));
  }
  const covered = to - Math.max(from, time[first]);
  return { low, high, mean: covered > 0 && !Number.isNaN(area) ? area / covered : null };
}

/** @param {Stretch} range */
export function curveStatistics(range) {
  return tracksFor(range).entries.flatMap(({ track, group, run }) => {
    const from = range.from - group.offset;
    return (track().series?.() ?? []).flatMap((series) => {
      const to = Math.min(series.end ?? group.end, range.to - group.offset);
      const { low, high, mean } = figuresOf(series, from, to);
      if (from > to || low > high) return [];
      // Thinning keeps a curve's extremes, but not its area.
      const isWhole = group.merged.curves === 0;
      return {
        name: runPrefix(run) + series.name,
        unit: series.unit,
        low,
        high,
        mean: isWhole ? mean : null,
      };
    });
  });
}
