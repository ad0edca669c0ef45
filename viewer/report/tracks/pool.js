// One instance of a pool: what its holders have, stacked against its capacity, and its marks.

import { SLICE_COLOURS } from "#common/constants.js";
import { element } from "#common/dom.js";
import { amount, count, counted, duration, exact, quantity } from "#common/format.js";
import { textWidth } from "#common/text.js";
import { colour, mix } from "#common/theme.js";
import { firstFrom, highest, lazy } from "#report/columns.js";
import { fullness, shareOf, toneOfShare, withShare } from "#report/fullness.js";
import { FAILED, History, LOST, MARKS, WAITED } from "#report/pools/history.js";
import { describeHolder, holderName, labelOf, moment, sites } from "#report/report.js";
import { paintOfLabel } from "#report/tracks/colours.js";
import { aroundPoint, eachStep, paintScale, pointAt, valueAt } from "#report/tracks/steps.js";
import { swatch } from "#report/tracks/track.js";

/** @import { Fields } from "#common/dom.js" */
/** @import { Scene } from "#report/scene.js" */
/** @import { Box, Track } from "#report/tracks/track.js" */
/** @import { Group, Pool } from "#report/types.js" */

export const OTHERS_PAINT = "rule";
/** The room above the stack's scale, for the marks. */
const STRIP = 12;
/** How near the pointer must be to a mark, in pixels. */
const REACH = 5;
/** The narrowest that the names can be, and the most lines that the holders get there. */
const [KEY_WIDTH, KEY_LINES] = [100, 12];
export const UNSURE = "Records were lost, so more may be held than is shown.";

/** A holder has the colour of its scopes, unless another band has it. @param {Pool} pool */
function paintsOf({ bands }) {
  const all = Array.from({ length: SLICE_COLOURS }, (_, index) => `slice-${index}`);
  /** @type {string[]} */
  const paints = [];
  for (const site of bands) {
    const choices = [paintOfLabel(labelOf(sites[site])), ...all];
    paints.push(choices.find((it) => !paints.includes(it)) ?? OTHERS_PAINT);
  }
  return [...paints, OTHERS_PAINT];
}

/** @implements {Track} */
export class PoolTrack {
  /** @param {Pool} pool @param {Group} group */
  constructor(pool, group) {
    const { name, unit, capacity, peak, bands, hasBlocks } = pool;
    this.pool = pool;
    this.name = name;
    this.group = group;
    this.size = pool.time.length;
    this.history = new History(pool, group);
    this.use = { name, unit, time: pool.time, value: this.history.level };
    this.paints = paintsOf(pool);
    /** Each has its own place, since the pointer and the view move apart. */
    this.tallies = [0, 1].map(() => lazy(() => this.history.byBand()));
    this.panel = hasBlocks ? "Held" : undefined;
    this.badge = !hasBlocks ? "" : capacity ? shareOf(peak, pool) : amount(peak, unit);

    // A name is given whole or not at all.
    const linesOf = (/** @type {string} */ text) => Math.ceil(textWidth(text) / KEY_WIDTH);
    let lines = 0;
    this.key = bands.flatMap((site, band) => {
      const text = holderName(sites[site], pool.resource);
      if (lines + linesOf(text) > KEY_LINES) return [];
      lines += linesOf(text);
      return { text, paint: this.paints[band] };
    });
    const unnamed = bands.length - this.key.length;
    this.rest = unnamed > 0 ? `and ${unnamed} more` : "";
    this.height = hasBlocks ? 130 : 50;
  }

  facts() {
    const { peak, hasBlocks } = this.pool;
    const [failures, waits] = [FAILED, WAITED].map((kind) => this.history.countOf(kind));
    const least = this.history.firstLoss < Infinity ? "at least " : "";
    const tone = toneOfShare(fullness(peak, this.pool));
    return [
      hasBlocks && { text: `peak ${least}${withShare(peak, this.pool)}`, tone },
      failures > 0 && { text: counted(failures, "failure"), tone: "bad" },
      waits > 0 && { text: counted(waits, "wait"), tone: "warning" },
    ].filter((it) => it !== false);
  }

  caption() {
    return [
      ...this.facts().map(({ text, tone }) => element("span", tone, text)),
      ...this.key.map(({ text, paint }) => element("span", "key", swatch(paint), text)),
      this.rest && element("span", {}, this.rest),
    ];
  }

  series() {
    return this.pool.hasBlocks ? [this.use] : [];
  }

  /** @param {number} time */
  readout(time) {
    const { hasBlocks, unit } = this.pool;
    const [level, { firstLoss }] = [valueAt(this.use, time), this.history];
    const isUnsure =
      level === undefined ? this.group.longestStep !== null : time >= this.pool.time[firstLoss];
    return hasBlocks ? (isUnsure ? "≥ " : "") + quantity(level ?? 0, unit) : "";
  }

  /** The top of the scale, with room for the marks. @param {Box} box */
  ceilingIn(box) {
    const { ceiling, capacity } = this.pool;
    return box.isFolded ? Math.max(ceiling, capacity ?? 0) : ceiling / (1 - STRIP / box.height);
  }

  /** @param {Scene} scene @param {Box} box */
  paint(scene, box) {
    const { hasBlocks, capacity, unit, ceiling, time } = this.pool;
    // It lies behind the stack, where it can't hide a peak.
    if (this.history.firstFailure !== undefined) {
      const x = Math.floor(box.x(time[this.history.firstFailure]));
      scene.box(x, x + 1, this.marksY(box), box.y(0) + 1, colour("bad"));
    }
    if (hasBlocks) {
      this.paintStack(scene, box);
      const limit = capacity
        ? { level: capacity, text: `capacity ${quantity(capacity, unit)}` }
        : undefined;
      const top = ceiling === capacity ? "" : amount(ceiling, unit);
      paintScale(scene, box, this.ceilingIn(box), top, limit);
    }
    if (this.history.firstLoss < Infinity) {
      const [from, to] = [time[this.history.firstLoss], this.group.end].map((it) => box.x(it));
      const paint = mix(colour("bad"), colour("background"), 0.55);
      scene.box(from, Math.max(to, from + 3), box.y(1), box.y(0) + 1, paint, true);
    }
    this.paintMarks(scene, box);
  }

  /** A column of pixels shows its highest moment. @param {Scene} scene @param {Box} box */
  paintStack(scene, box) {
    const [ceiling, { level }] = [this.ceilingIn(box), this.history];
    const [paints, line] = [this.paints.map(colour), colour("faint")];
    eachStep(box, this.pool.time, this.group.end, (left, right, next, stop) => {
      const { size } = this.tallies[0]().at(highest(level, Math.max(0, next - 1), stop));
      let [below, foot] = [0, box.y(0) + 1];
      for (let band = 0; band < size.length; band++) {
        below += size[band];
        const top = box.y(below / ceiling) + 1;
        scene.box(left, right, top, foot, paints[band]);
        foot = top;
      }
      scene.box(left, right, foot - 1, foot, line);
    });
  }

  /** The top of the marks. @param {Box} box */
  marksY(box) {
    return box.isFolded ? box.top + 2 : box.y(1);
  }

  /** @param {Scene} scene @param {Box} box */
  paintMarks(scene, box) {
    const { marks, time } = this.pool;
    const [top, bad, warning] = [this.marksY(box), colour("bad"), colour("warning")];
    const drawn = MARKS.map(() => -Infinity);
    for (let mark = 0; mark < marks.kind.length; mark++) {
      const [kind, end] = [marks.kind[mark], time[marks.moment[mark]]];
      const x = Math.floor(box.x(end));
      const left = this.group.untimed
        ? x
        : box.x(Math.max(this.group.start, end - marks.waited[mark]));
      if (x < -REACH || left > box.width + REACH || (left >= x && x === drawn[kind])) continue;
      drawn[kind] = x;
      if (kind === WAITED) scene.box(Math.min(left, x - 2), x, top + 4, top + 7, warning);
      else if (kind === FAILED) {
        for (let row = 0; row < 4; row++) {
          scene.box(x - 3 + row, x + 4 - row, top + 2 * row, top + 2 * row + 2, bad);
        }
      } else if (kind !== LOST) scene.dot(x, top + 3, 3, colour("series-3"));
    }
  }

  /** @param {Box} box @param {number} x @param {number} y */
  itemAt(box, x, y) {
    const { marks, time, hasBlocks } = this.pool;
    const [first, stop] = [-REACH, REACH].map((away) =>
      firstFrom(marks.moment, firstFrom(time, box.time(x + away))),
    );
    const isAbove = !hasBlocks || y < this.marksY(box) + STRIP;
    if (first < stop && isAbove) {
      const failure = marks.kind.subarray(first, stop).indexOf(FAILED);
      return marks.moment[first + Math.max(0, failure)];
    }
    return hasBlocks ? pointAt(box, this.use, this.ceilingIn(box), x, y) : -1;
  }

  /** @param {Box} box @param {number} index */
  outline(box, index) {
    return aroundPoint(box, this.pool.time[index], this.history.level[index] / this.ceilingIn(box));
  }

  /** What happened at a moment that has a mark, with its tone. @param {number} index */
  eventAt(index) {
    const { marks, unit, resource } = this.pool;
    const mark = this.history.markAt(index);
    const kind = marks.kind[mark];
    if (mark < 0 || kind === LOST) return undefined;
    const who = describeHolder(sites[marks.site[mark]], resource);
    const request = `${who} asked for ${exact(marks.size[mark], unit)}`;
    const texts = [
      `${request}, and failed`,
      `${request}, and waited ${duration(marks.waited[mark])}`,
    ];
    const which = kind === WAITED ? "longest" : "first";
    const merged =
      marks.count[mark] > 1 ? ` (the ${which} of ${count(marks.count[mark])} here)` : "";
    const text = (texts[kind] ?? `${MARKS[kind]} in ${who}`) + merged;
    return { text, tone: kind === FAILED ? "bad" : "warning", tid: marks.tid[mark] };
  }

  /** @param {number} index */
  describe(index) {
    const { bands, unit, resource, hasBlocks } = this.pool;
    const [time, event] = [this.pool.time[index], this.eventAt(index)];
    const { size } = this.tallies[1]().at(index);
    const names = [...bands.map((site) => describeHolder(sites[site], resource)), "all others"];
    /** @type {Fields} */
    const holders = names.map((name, band) => [
      size[band] > 0 ? quantity(size[band], unit) : "",
      size[band] > 0 && name,
    ]);
    /** @type {Fields} */
    const fields = [
      ["event", event?.text],
      ["thread", event && event.tid > 0 && String(event.tid)],
      ["at", moment(time, this.group)],
      ["in use", hasBlocks && withShare(this.history.level[index], this.pool)],
      ...holders,
      ["unsure", index >= this.history.firstLoss && UNSURE],
    ];
    return { title: this.name, fields, start: time, end: time };
  }
}
