// The records that carry resource values, which tie gauges to scopes and tasks.

import { idAt } from "#common/data.js";
import { quantity } from "#common/format.js";
import { firstFrom, indexOf, signed } from "#report/columns.js";
import { PHASES } from "#report/moments.js";
import { sites } from "#report/report.js";

/** @import { Fields } from "#common/dom.js" */
/** @import { Gauge, Group } from "#report/types.js" */

export const FIGURES = ["high water", "at scope end", "allocated"];

/** @param {Group} group @param {number} sample */
export function recordOf({ samples, lone }, sample) {
  const [lanes, item] = [samples.lanesOf(sample), samples.item[sample]];
  const phase = PHASES[samples.phase[sample]];
  const task = phase === "task" ? idAt(lanes?.id ?? lone.task, item) : "";
  return { phase, task, site: sites[samples.site[sample]], tid: lanes?.tid ?? lone.tid[item] };
}

/** @param {Gauge} gauge @param {Group} group @param {number} exit */
export function figuresAt({ exits, sample, level }, { samples }, exit) {
  const [end, allocated] = [exits.sample[exit], exits.allocated[exit]];
  const atBegin = level[indexOf(sample, samples.beginOf(end))] ?? 0;
  const atEnd = level[indexOf(sample, end)] ?? 0;
  const highWater = atBegin + allocated + signed(exits.unreadHighWater[exit]);
  return [highWater, atEnd + exits.unreadLevel[exit], allocated];
}

/**
 * What a scope's end, or a task, says of each resource. Merging may have left none of it.
 * @param {Group} group @param {number} time
 * @param {(record: ReturnType<typeof recordOf>) => boolean} isWanted
 * @returns {Fields}
 */
export function resourcesAt(group, time, isWanted) {
  const times = group.samples.time;
  let sample = firstFrom(times, time);
  while (times[sample] === time && !isWanted(recordOf(group, sample))) sample++;
  if (times[sample] !== time) return [];
  return group.tracks.flatMap((gauge) => {
    if (gauge.kind !== "gauge") return [];
    const [reading, exit] = [gauge.sample, gauge.exits.sample].map((it) => indexOf(it, sample));
    const show = (/** @type {number} */ value) => quantity(value, gauge.unit);
    if (exit < 0) return [[gauge.name, reading >= 0 && `${show(gauge.level[reading])} in use`]];
    const figures = figuresAt(gauge, group, exit).map(
      (it, index) => `${FIGURES[index]} ${show(it)}`,
    );
    return [[gauge.name, figures.join(", ")]];
  });
}
