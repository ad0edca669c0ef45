// What a pool held at each of its moments, worked out from the changes between them.

import { highest, indexOf, lazy, signed } from "#report/columns.js";

/** @import { Group, Pool } from "#report/types.js" */

/** In the order of their numbers in the data. */
export const MARKS = /** @type {const} */ ([
  "failed",
  "waited",
  "double free",
  "free of an unknown block",
  "id used twice",
  "lost",
]);
export const [FAILED, WAITED, LOST] = [0, 1, 5];

export class History {
  /** @param {Pool} pool @param {Group} group */
  constructor(pool, group) {
    this.pool = pool;
    this.paths = group.paths;
    const { changed, changes, marks } = pool;
    /** How many changes have been made by each moment. */
    this.made = new Uint32Array(changed.length);
    this.level = new Float64Array(changed.length);
    for (let moment = 0, change = 0, level = 0; moment < changed.length; moment++) {
      for (const stop = change + changed[moment]; change < stop; change++) {
        level += signed(changes.size[change]);
      }
      [this.made[moment], this.level[moment]] = [change, level];
    }
    /** @param {number} kind @returns {number | undefined} */
    const first = (kind) => marks.moment[marks.kind.indexOf(kind)];
    this.firstFailure = first(FAILED);
    /** From this moment on, more may be held than is known. */
    this.firstLoss = first(LOST) ?? Infinity;
    this.peak = highest(this.level);
    this.end = changed.length - 1;
    this.byPath = lazy(() => new Tally(this, group.paths.site.length, (path) => path));
  }

  /** The index of a moment's mark, or -1. @param {number} moment */
  markAt(moment) {
    return indexOf(this.pool.marks.moment, moment);
  }

  /** How many calls the marks of one kind stand for. @param {number} wanted */
  countOf(wanted) {
    const { count, kind } = this.pool.marks;
    return count.reduce((sum, calls, mark) => sum + (kind[mark] === wanted ? calls : 0), 0);
  }

  /** The last band holds all other sites. */
  byBand() {
    const { bands } = this.pool;
    const own = this.paths.site.map((site) => bands.indexOf(site));
    return new Tally(this, bands.length + 1, (path) => (own[path] < 0 ? bands.length : own[path]));
  }
}

/** Sums of what is held. Going to another moment costs only the changes on the way. */
class Tally {
  made = 0;

  /** @param {History} history @param {number} length @param {(path: number) => number} sumOf */
  constructor(history, length, sumOf) {
    this.history = history;
    this.sumOf = sumOf;
    this.size = new Float64Array(length);
    this.blocks = new Float64Array(length);
  }

  /** @param {number} moment */
  at(moment) {
    const { path, size, blocks } = this.history.pool.changes;
    const wanted = this.history.made[moment];
    const sign = Math.sign(wanted - this.made);
    const stop = Math.max(wanted, this.made);
    for (let change = Math.min(wanted, this.made); change < stop; change++) {
      const sum = this.sumOf(path[change]);
      this.size[sum] += sign * signed(size[change]);
      this.blocks[sum] += sign * signed(blocks[change]);
    }
    this.made = wanted;
    return this;
  }
}
