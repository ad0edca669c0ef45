// Figures for a stretch of time. Whatever reaches past its ends is clipped to them.

import { lastUpTo } from "#report/columns.js";
import { entries, laneTracks } from "#report/layout.js";
import { runPrefix, sites } from "#report/report.js";
import { firstReaching } from "#report/tracks/slices.js";

/** @import { Stretch } from "#report/state.js" */
/** @import { Series } from "#report/tracks/track.js" */
/** @import { Site } from "#report/types.js" */

/** A block's names are lost, and so is how much of it lies on each side of an end. */
const MERGED = { site: "", name: "(merged; estimated at the ends)" };

/** @param {Stretch} range */
export function sliceStatistics(range) {
  /** @type {Map<Site, Site & {count: number, total: number, longest: number}>} */
  const bySite = new Map();
  let tasks = 0;
  for (const { lanes, rows, group } of laneTracks.map((it) => it.track)) {
    const [from, to] = [range.from - group.offset, range.to - group.offset];
    const { start, length, count, total, longest } = lanes;
    for (const row of rows.filter((it) => it.role !== "gaps")) {
      for (
        let index = firstReaching(lanes, row, from);
        index < row.stop && start[index] <= to;
        index++
      ) {
        const inside = Math.min(to, start[index] + length[index]) - Math.max(from, start[index]);
        if (inside < 0 || (inside === 0 && length[index] > 0)) continue;
        const part = length[index] > 0 ? inside / length[index] : 1;
        const many = count[index] > 1 ? Math.round(count[index] * part) : 1;
        if (row.role === "tasks") {
          tasks += many;
          continue;
        }
        const site = count[index] > 1 ? MERGED : sites[lanes.site[index]];
        const sums = bySite.get(site) ?? { ...site, count: 0, total: 0, longest: 0 };
        if (sums.count === 0) bySite.set(site, sums);
        sums.count += many;
        sums.total += total[index] * part;
        sums.longest = Math.max(sums.longest, Math.min(inside, longest[index]));
      }
    }
  }
  return { tasks, rows: [...bySite.values()].sort((one, other) => other.total - one.total) };
}

/** The mean is over time. @param {Series} series @param {number} from @param {number} to */
function figuresOf({ time, value }, from, to) {
  const first = Math.max(0, lastUpTo(time, from));
  let [low, high, area] = [Infinity, -Infinity, 0];
  for (let index = first; index < time.length && time[index] <= to; index++) {
    // A sum drops to 0 as its run ends, which says nothing of the range.
    if (time[index] < to || index === first) low = Math.min(low, value[index]);
    high = Math.max(high, value[index]);
    area += value[index] * (Math.min(to, time[index + 1] ?? to) - Math.max(from, time[index]));
  }
  const covered = to - Math.max(from, time[first]);
  return { low, high, mean: covered > 0 ? area / covered : null };
}

/** @param {Stretch} range */
export function curveStatistics(range) {
  return entries.flatMap(({ track, group, run }) => {
    const [from, to] = [range.from - group.offset, Math.min(group.end, range.to - group.offset)];
    const rows = (track().series?.() ?? []).map((series) => {
      const { low, high, mean } = figuresOf(series, from, to);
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
    return rows.filter((row) => from <= to && row.low <= row.high);
  });
}
