// What a track of lanes knows of its rows and of each slice.

import { idAt } from "#common/data.js";
import { count, counted, quantity } from "#common/format.js";
import { lastUpTo } from "#report/columns.js";
import { describeSite, labelOf, lengthOf, moment, sites, sourceOf } from "#report/report.js";
import { resourcesAt } from "#report/tracks/samples.js";

/** @import { Fields } from "#common/dom.js" */
/** @import { Detail, Group, Lanes } from "#report/types.js" */
/** @import { Box, Description } from "#report/tracks/track.js" */

/** In the order of their numbers in the data: a word, what it means, and a colour. */
export const ENDINGS = [
  ["", "", ""],
  ["unwound", "unwound, as by longjmp", "warning"],
  ["begin lost", "its begin is not in the trace", "warning"],
  ["end lost", "its end is not in the trace", "warning"],
  ["cancelled", "cancelled", "warning"],
  ["failed", "failed", "bad"],
  ["open", "still open when the trace ends", "bad"],
];
export const OPEN = ENDINGS.length - 1;

/**
 * Its slices are those from `first` up to `stop`. `top` counts from the track's.
 * Those of them that are in folded trees lie in the `shelf`, a thin band under their lane's first row.
 * @typedef {{role: Lanes["roles"][0], first: number, stop: number, shelf?: Band} & Band} Row
 * @typedef {{top: number, height: number}} Band
 */

const MARGIN = 3;
/** Rows get thinner so that a track stays about this high, until they can't be seen. */
const COMFORTABLE = 420;

const [FULL_HEIGHT, SHELF_HEIGHT] = [18, 5];

/** @param {Lanes} lanes @param {number} zoom @param {Uint8Array} [folded] 1 for each slice on a shelf. */
export function layRows({ roles, sizes }, zoom, folded) {
  let stop = 0;
  /** @type {Row[]} */
  const rows = roles.map((role, index) => {
    stop += sizes[index];
    return { role, first: stop - sizes[index], stop, top: 0, height: 0 };
  });
  /** @param {Row} row @param {number} mark */
  const has = (row, mark) => folded?.subarray(row.first, row.stop).includes(mark) ?? mark === 0;
  const shown = new Set(rows.filter((row) => row.role !== "tier" || has(row, 0)));
  const thin = Math.max(2, Math.floor(COMFORTABLE / shown.size));
  const full = Math.min(FULL_HEIGHT, Math.floor(thin * zoom));
  // Nested scopes are of no use without their names.
  const heights = {
    scopes: Math.max(full, 14),
    lane: full,
    tier: Math.ceil(full * 0.8),
    tasks: 14,
    starts: FULL_HEIGHT,
    gaps: 0,
  };
  let bottom = MARGIN;
  for (const [index, row] of rows.entries()) {
    [row.top, row.height] = [bottom, shown.has(row) ? heights[row.role] : 0];
    bottom += row.height;
    if (row.role !== "lane" || !folded) continue;
    const shelf = { top: bottom, height: Math.min(SHELF_HEIGHT, full) };
    for (let at = index; at === index || rows[at]?.role === "tier"; at++) {
      if (!has(rows[at], 1)) continue;
      rows[at].shelf = shelf;
      bottom = shelf.top + shelf.height;
    }
  }
  return { rows, height: bottom + MARGIN, isThin: full < FULL_HEIGHT };
}

/** @param {Row[]} rows @param {number} index */
export function rowOf(rows, index) {
  return rows.find((row) => index < row.stop) ?? rows[0];
}

/** The first of a row's slices that may reach `time`. @param {Lanes} lanes @param {Row} row @param {number} time */
export function firstReaching({ start, length }, row, time) {
  let index = Math.max(row.first, lastUpTo(start, time, row.first, row.stop));
  while (index > row.first && start[index - 1] + length[index - 1] >= time) index--;
  return index;
}

/**
 * For each column of pixels, how many of the rows are busy, on average. Whatever is there counts
 * for a little.
 * @param {Lanes} lanes @param {Row[]} rows @param {Box} box
 */
export function coverage(lanes, rows, box) {
  const { start, length, total } = lanes;
  const width = Math.ceil(box.width);
  const [busy, changes] = [new Float64Array(width + 1), new Float64Array(width + 2)];
  for (const row of rows) {
    for (let index = firstReaching(lanes, row, box.from); index < row.stop; index++) {
      const left = Math.max(0, box.x(start[index]));
      const right = Math.min(width, box.x(start[index] + length[index]));
      if (left > width) break;
      if (right < left) continue;
      const density = length[index] > 0 ? total[index] / length[index] : 0;
      const [first, last] = [Math.floor(left), Math.floor(right)];
      busy[first] += density * (first - left) + 1e-6;
      busy[last] += density * (right - last);
      changes[first] += density;
      changes[last] -= density;
    }
  }
  for (let x = 0, sum = 0; x < width; x++) {
    sum += changes[x];
    busy[x] += sum;
  }
  return busy;
}

/** Empty where the slice has none. @param {Detail} detail @param {number} index */
export function detailAt({ numbers, unit, texts, ids }, index) {
  if (ids) return idAt(ids, index);
  const number = numbers?.[index] ?? Number.NaN;
  return texts?.[number] ?? (Number.isNaN(number) ? "" : quantity(number, unit));
}

/** Empty where the scope has none. @param {Lanes} lanes @param {number} index */
export function tagAt({ tid, details }, index) {
  return tid !== null && details.length > 0 ? detailAt(details[0], index) : "";
}

/** @param {Lanes} lanes @param {Row} row @param {number} index */
export function titleOf(lanes, { role }, index) {
  const many = lanes.count[index];
  if (role === "gaps") return `${counted(many, "record")} dropped`;
  if (many > 1) return `${count(many)} merged`;
  if (role === "tasks") return `task ${idAt(lanes.id, index)}`;
  const strand = lanes.strand === null ? "" : detailAt(lanes.details[lanes.strand], index);
  return strand || labelOf(sites[lanes.site[index]]);
}

/** @param {Lanes} lanes @param {Row[]} rows @param {Group} group @param {number} index @returns {Description} */
export function describeSlice(lanes, rows, group, index) {
  const row = rowOf(rows, index);
  const [start, end] = [lanes.start[index], lanes.start[index] + lanes.length[index]];
  const [site, id, isTask] = [
    sites[lanes.site[index]],
    idAt(lanes.id, index),
    row.role === "tasks",
  ];
  const title = titleOf(lanes, row, index);
  const state = ENDINGS[lanes.ending[index]][1];
  /** @param {Fields} fields */
  const described = (fields) => ({ title, fields, start, end });
  /** @type {Fields} */
  const times =
    (isTask || row.role === "starts") && start === end
      ? [
          [isTask ? "at" : "start", moment(start, group)],
          ["duration", !isTask && "not in the export"],
        ]
      : [
          [group.untimed ? "length" : "duration", lengthOf(end - start, group)],
          ["start", moment(start, group)],
        ];
  if (row.role === "gaps") return described(times);
  if (lanes.count[index] > 1) {
    const isTimed = !isTask && row.role !== "starts";
    return described([
      ...times,
      ["busy for", isTimed && lengthOf(lanes.total[index], group)],
      ["longest", isTimed && `${lengthOf(lanes.longest[index], group)}, ${describeSite(site)}`],
      ["its tag", tagAt(lanes, index)],
      ["one or more", state],
    ]);
  }
  const resources = resourcesAt(group, end, (record) => {
    const isSame = isTask ? record.task === id : record.phase === "end";
    return isSame && record.tid === lanes.tid && record.site === site;
  });
  return described([
    ...times,
    ["state", state],
    [isTask ? "scope" : "name", title !== labelOf(site) && labelOf(site)],
    ["site", sourceOf(site)],
    ["id", !isTask && id],
    ...lanes.details.map((it) => /** @type {Fields[0]} */ ([it.name, detailAt(it, index)])),
    ...resources,
  ]);
}
