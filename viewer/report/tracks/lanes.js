// Rows of scopes, tasks or spans.

import { element } from "#common/dom.js";
import { counted } from "#common/format.js";
import { colour, cssColour, mix } from "#common/theme.js";
import { firstFrom, highest, lastUpTo } from "#report/columns.js";
import { matchesIn } from "#report/matches.js";
import { lengthOf } from "#report/report.js";
import { fitted, textWidth } from "#report/scene.js";
import { state } from "#report/state.js";
import { painterFor } from "#report/tracks/colours.js";
import {
  coverage,
  describeSlice,
  ENDINGS,
  firstReaching,
  layRows,
  OPEN,
  rowOf,
  titleOf,
} from "#report/tracks/slices.js";
import { FOLDED_HEIGHT, textOn } from "#report/tracks/track.js";

/** @import { Scene } from "#report/scene.js" */
/** @import { Group, Lanes } from "#report/types.js" */
/** @import { Row } from "#report/tracks/slices.js" */
/** @import { Box, Outline, Track } from "#report/tracks/track.js" */

/** Slices narrower than this many pixels share a column, where the longest is shown. */
const NARROW = 1.5;
/** The least width of what is still open, in pixels. */
const LEAST_OPEN = 9;
/** The least room for a label, in pixels. */
const LABEL = { width: 22, height: 13 };

/** @implements {Track} */
export class LanesTrack {
  /** @param {Lanes} lanes @param {Group} group */
  constructor(lanes, group) {
    const { rows, height } = layRows(lanes);
    this.lanes = lanes;
    this.group = group;
    this.name = lanes.name;
    this.size = lanes.start.length;
    this.height = Math.max(height, FOLDED_HEIGHT);
    this.rows = rows;
    this.tops = rows.map((row) => row.top);
    this.gaps = rows.find((row) => row.role === "gaps");
    this.hasTiers = lanes.roles.includes("tier");
  }

  caption() {
    const { roles, lead, details } = this.lanes;
    const lanes = roles.filter((role) => role === "lane").length;
    return [
      lanes > 0 && element("span", {}, counted(lanes, "lane")),
      lead !== null && element("span", {}, `pale until ${details[lead].name}`),
    ];
  }

  /** @param {Scene} scene @param {Box} box */
  paint(scene, box) {
    if (box.isFolded) {
      const busy = coverage(
        this.lanes,
        this.rows.filter((row) => row !== this.gaps),
        box,
      );
      paintCoverage(scene, box, busy, colour("slice-0"));
    } else {
      const paintOf = painterFor(this.lanes, state.colour);
      const first = Math.max(0, lastUpTo(this.tops, -box.top));
      for (const row of this.rows.slice(first, firstFrom(this.tops, scene.height - box.top))) {
        if (row !== this.gaps) this.paintRow(scene, box, row, paintOf);
      }
    }
    if (this.gaps) this.paintGaps(scene, box, this.gaps);
  }

  /** @param {Scene} scene @param {Box} box @param {Row} row @param {(index: number) => number} paintOf */
  paintRow(scene, box, row, paintOf) {
    const { start, length, longest, ending } = this.lanes;
    const matches = matchesIn(this.lanes);
    const top = box.top + row.top;
    const bottom = top + row.height - (row.height > 3 ? 1 : 0);
    const isTask = row.role === "tasks";
    const [background, taskPaint] = [colour("background"), colour("series-1")];
    if (this.hasTiers && row.role === "lane" && row.first > 0 && row.height > 5) {
      scene.box(0, box.width, top - 1, top, colour("rule"));
    }
    const narrow = NARROW * box.perPixel;
    let index = firstReaching(this.lanes, row, box.from);
    while (index < row.stop && start[index] <= box.to) {
      let [shown, worst] = [index, ending[index]];
      let left = box.x(start[index]);
      let right = left + length[index] / box.perPixel;
      if (length[index++] < narrow) {
        left = Math.floor(left);
        right = left + (isTask ? 2 : 1);
        const end = box.time(left + 1);
        for (; index < row.stop && start[index] < end && length[index] < narrow; index++) {
          const better = matches ? matches[index] - matches[shown] : 0;
          if (better > 0 || (better === 0 && longest[index] > longest[shown])) shown = index;
          if (ending[index] > worst) worst = ending[index];
        }
      }
      // A dead run's last scope may begin with its last record.
      if (worst === OPEN) right = Math.max(right, left + LEAST_OPEN);
      const isDimmed = matches?.[shown] === 0;
      const own = isTask ? taskPaint : paintOf(shown);
      const paint = isDimmed ? mix(own, background, 0.82) : own;
      if (right - left > 3) right--;
      scene.box(left, right, isTask ? top + 2 : top, isTask ? bottom - 1 : bottom, paint);
      if (right - left > 2)
        this.decorate(scene, box, row, shown, [left, right, top, bottom], paint);
      if (worst > 0) {
        const mark = colour(ENDINGS[worst][2]);
        scene.box(left, Math.max(right, left + 2), bottom - Math.min(3, row.height), bottom, mark);
      }
      const next = index < row.stop ? box.x(start[index]) : box.width;
      const isAlone =
        index - 1 === row.first || start[index - 1] - start[index - 2] > 3 * box.perPixel;
      if (isTask && next - right > 50 && left >= 0 && !isDimmed && isAlone) {
        const text = titleOf(this.lanes, row, shown);
        if (textWidth(text) < next - right - 6)
          scene.text(text, right + 3, top + 7, cssColour("faint"));
      }
      if (index < row.stop && next > right && this.continues(index)) {
        const middle = Math.floor((top + bottom) / 2);
        scene.box(right, next, middle, middle + 1, paint);
      }
    }
  }

  /** Whether a slice is of the same strand as the one before it. @param {number} index */
  continues(index) {
    const { strand, details } = this.lanes;
    const { numbers, texts } = (strand !== null && details[strand]) || {};
    return numbers && numbers[index] === numbers[index - 1] && texts?.[numbers[index]] !== "";
  }

  /**
   * What a bar has room for once it is a few pixels wide.
   * @param {Scene} scene @param {Box} box @param {Row} row @param {number} index
   * @param {Outline} outline @param {number} paint
   */
  decorate(scene, box, row, index, [left, right, top, bottom], paint) {
    const { lanes } = this;
    const pale = mix(paint, colour("background"), 0.55);
    const lead = lanes.lead === null ? 0 : (lanes.details[lanes.lead].numbers?.[index] ?? 0);
    if (lanes.count[index] > 1) scene.box(left, right, top, bottom, pale, true);
    else if (lead > 0)
      scene.box(left, Math.min(right, left + lead / box.perPixel), top, bottom, pale);

    const x = Math.max(0, left) + 4;
    const room = Math.min(right, box.width) - x - 2;
    if (room < LABEL.width || row.height < LABEL.height) return;
    const [word] = ENDINGS[lanes.ending[index]];
    const name = titleOf(lanes, row, index);
    const title = name + (word && ` (${word})`);
    const long = room > 80 && !this.group.untimed && `${title}  ${lengthOf(lanes.length[index])}`;
    const fits = (/** @type {string | false} */ it) =>
      it && it.length < room && textWidth(it) < room;
    const text = [long, title].find(fits) || fitted(name, room);
    const style = matchesIn(lanes)?.[index] === 0 ? cssColour("faint") : textOn(paint);
    scene.text(text, x, (top + bottom) / 2 + (word ? -0.5 : 0.5), style);
  }

  /** @param {Scene} scene @param {Box} box @param {Row} row */
  paintGaps(scene, box, row) {
    const { start, length } = this.lanes;
    const bottom = box.top + box.height - 1;
    let painted = -1;
    for (let index = firstReaching(this.lanes, row, box.from); index < row.stop; index++) {
      if (start[index] > box.to) break;
      const [left, right] = [box.x(start[index]), box.x(start[index] + length[index])];
      if (right + 2 <= painted) continue;
      painted = Math.ceil(right + 2);
      scene.box(left, right, box.top, bottom, colour("bad"), true);
      scene.box(left, left + 1, box.top, bottom, colour("bad"));
      scene.box(left, right + 2, box.top, box.top + 2, colour("bad"));
      const [text, x] = [titleOf(this.lanes, row, index), Math.max(0, left) + 3];
      if (right - x > textWidth(text) + 10) scene.chip(text, x, bottom - 8, "bad");
    }
  }

  /** @param {Box} box @param {number} x @param {number} y */
  itemAt(box, x, y) {
    const { start, length, longest } = this.lanes;
    const matches = matchesIn(this.lanes);
    /** @param {Row} row @param {number} reach */
    const within = (row, reach) => {
      const [from, to] = [box.time(x - reach), box.time(x + reach)];
      let first = firstReaching(this.lanes, row, from);
      if (start[first] + length[first] < from) first++;
      const stop = lastUpTo(start, to, row.first, row.stop) + 1;
      const match = matches?.subarray(first, stop).indexOf(1) ?? -1;
      return first >= stop ? -1 : match >= 0 ? first + match : highest(longest, first, stop);
    };
    const row = this.rows[lastUpTo(this.tops, y - box.top)];
    const isInRow = !box.isFolded && row && y - box.top < row.top + row.height;
    const found = [
      this.gaps && y - box.top < 4 ? within(this.gaps, 2) : -1,
      isInRow ? within(row, 0.5) : -1,
      this.gaps ? within(this.gaps, 2) : -1,
      isInRow ? within(row, 4) : -1,
    ];
    return found.find((index) => index >= 0) ?? -1;
  }

  /** @param {number} index */
  describe(index) {
    return describeSlice(this.lanes, this.rows, this.group, index);
  }

  /** @param {Box} box @param {number} index @returns {Outline} */
  outline(box, index) {
    const row = rowOf(this.rows, index);
    const { top, height } =
      box.isFolded || row === this.gaps ? { top: 0, height: box.height } : row;
    const left = box.x(this.lanes.start[index]);
    const right = Math.max(left + 2, left + this.lanes.length[index] / box.perPixel - 1);
    return [left, right, box.top + top, box.top + top + height - 1];
  }
}

/** @param {Scene} scene @param {Box} box @param {Float64Array} busy @param {number} paint */
export function paintCoverage(scene, box, busy, paint) {
  const most = busy[highest(busy)];
  for (let x = 0; x < box.width; x++) {
    if (busy[x] > 1e-7) scene.box(x, x + 1, box.y(busy[x] / most) - 1, box.y(0) + 1, paint);
  }
}
