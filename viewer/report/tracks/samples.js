// The records that carry resource values, which tie gauges to scopes and tasks.

import { idAt } from "#common/data.js";
import { quantity } from "#common/format.js";
import { firstFrom, indexOf } from "#report/columns.js";
import { sites } from "#report/report.js";

/** @import { Fields } from "#common/dom.js" */
/** @import { Gauge, Group } from "#report/types.js" */

/** In the order of their numbers in the data. */
export const PHASES = ["begin", "end", "task"];
export const FIGURES = ["high water", "at scope end", "allocated"];

/** @param {Group} group @param {number} sample */
export function recordOf({ samples, origins }, sample) {
  const origin = samples.origin[sample];
  const phase = PHASES[origins.phase[origin]];
  const task = phase === "task" ? idAt(samples.task, sample) : "";
  return { phase, task, site: sites[origins.site[origin]], tid: origins.tid[origin] };
}

/** @param {Gauge} gauge @param {number} exit */
export function figuresAt({ exits, sample, level }, exit) {
  const live = exits.unreadLevel[exit] + (level[indexOf(sample, exits.sample[exit])] ?? 0);
  return [exits.highWater[exit], live, exits.allocated[exit]];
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
    const figures = figuresAt(gauge, exit).map((it, index) => `${FIGURES[index]} ${show(it)}`);
    return [[gauge.name, figures.join(", ")]];
  });
}
