// Rows of scopes, tasks or spans.

import { element } from "#common/dom.js";
import { counted } from "#common/format.js";
import { fitted, textWidth } from "#common/text.js";
import { colour, cssColour, mix } from "#common/theme.js";
import { firstFrom, highest, lastUpTo } from "#report/columns.js";
import { matchesIn } from "#report/matches.js";
import { lengthOf } from "#report/report.js";
import { state, update } from "#report/state.js";
import { painterFor } from "#report/tracks/colours.js";
import {
  coverage,
  describeSlice,
  ENDINGS,
  firstReaching,
  layRows,
  OPEN,
  rowOf,
  tagAt,
  titleOf,
} from "#report/tracks/slices.js";
import { FOLDED_HEIGHT, textOn, trackSwitch } from "#report/tracks/track.js";
import { Trees } from "#report/tracks/trees.js";

/** @import { Scene } from "#report/scene.js" */
/** @import { Group, Lanes } from "#report/types.js" */
/** @import { Row } from "#report/tracks/slices.js" */
/** @import { Box, Outline, Track } from "#report/tracks/track.js" */

/** Slices narrower than this many pixels share a column, where the longest is shown. */
const NARROW = 1.5;
/** The least width of what is still open, in pixels. */
const LEAST_OPEN = 9;
/** How much of the background a dimmed slice takes on. */
const DIMMING = 0.82;
/** The least room for a label, in pixels. */
const LABEL = { width: 22, height: 13 };

/** A track this high has room under its name for the switch that folds its trees. */
const LEAST_WITH_TREES = 62;

/** Whether a key of the state's names trees, and not a track or a group. @param {string} key */
export function isTreeKey(key) {
  return key.startsWith("n");
}

/** @implements {Track} */
export class LanesTrack {
  height = 0;
  /** Whether its rows are lower than they could be. */
  isThin = false;
  /** @type {Row[]} */
  rows = [];
  /** @type {number[]} */
  tops = [];
  /** @type {Row | undefined} */
  gaps;
  /** 1 for each slice below the root of a folded tree. @type {Uint8Array | undefined} */
  folded;
  /** 1 for each slice of a pinned tree. @type {Uint8Array | undefined} */
  pinned;

  /** @param {Lanes} lanes @param {Group} group @param {number} id Its index among all tracks. */
  constructor(lanes, group, id) {
    this.lanes = lanes;
    this.group = group;
    this.name = lanes.name;
    this.size = lanes.start.length;
    this.hasTiers = lanes.roles.includes("tier");
    this.trees = lanes.trees && new Trees(lanes, lanes.trees);
    /** It stands for all its trees. One tree's key has its root after a dot. */
    this.key = `n${id}`;
    this.arrange();
  }

  /** The key of a slice's tree. @param {number} index */
  treeKey(index) {
    return `${this.key}.${this.trees?.nameOf(this.trees.rootOf(index))}`;
  }

  /** The roots of its trees that some keys name. @param {string[]} keys */
  rootsIn(keys) {
    const own = keys.filter((key) => key.startsWith(`${this.key}.`));
    return this.trees?.rootsNamed(own.map((key) => key.slice(this.key.length + 1))) ?? new Set();
  }

  /** Whether the tree of a slice is folded. @param {number} index */
  isTreeFolded(index) {
    return state.flipped.includes(this.key) !== state.flipped.includes(this.treeKey(index));
  }

  /** Folds all its trees, or unfolds them if that was done. */
  foldAll() {
    const others = state.flipped.filter((key) => key.split(".")[0] !== this.key);
    update({ flipped: state.flipped.includes(this.key) ? others : [...others, this.key] });
  }

  /** Follows the state's folds, pins and height of rows. */
  arrange() {
    const { trees } = this;
    const [flipped, pinned] = [this.rootsIn(state.flipped), this.rootsIn(state.pinned)];
    const areAllFolded = state.flipped.includes(this.key);
    this.folded =
      areAllFolded || flipped.size > 0
        ? trees?.mask((it) => trees.isChild(it) && areAllFolded !== flipped.has(trees.rootOf(it)))
        : undefined;
    this.pinned = pinned.size > 0 ? trees?.mask((it) => pinned.has(trees.rootOf(it))) : undefined;
    const { rows, height, isThin } = layRows(this.lanes, state.rowZoom, this.folded);
    this.height = Math.max(height, trees?.hasChildren ? LEAST_WITH_TREES : FOLDED_HEIGHT);
    this.isThin = isThin;
    this.rows = rows;
    this.tops = rows.map((row) => row.top);
    this.gaps = rows.find((row) => row.role === "gaps");
  }

  /** 0 for each slice that is dimmed. */
  emphasis() {
    return matchesIn(this.lanes) ?? this.pinned;
  }

  caption() {
    const { roles, lead, details } = this.lanes;
    const lanes = roles.filter((role) => role === "lane").length;
    const fold = `fold ${this.trees?.childNoun}s`;
    return [
      this.trees?.hasChildren &&
        trackSwitch(fold, this.key, state.flipped.includes(this.key), () => this.foldAll()),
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
        if (row.height > 0) this.paintRow(scene, box, row, paintOf);
      }
      for (const row of this.folded ? this.rows : []) this.paintShelf(scene, box, row, paintOf);
    }
    if (this.gaps) this.paintGaps(scene, box, this.gaps);
  }

  /** @param {Scene} scene @param {Box} box @param {Row} row @param {(index: number) => number} paintOf */
  paintRow(scene, box, row, paintOf) {
    const { start, length, longest, ending } = this.lanes;
    const [matches, folded] = [this.emphasis(), row.shelf && this.folded];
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
      if (folded?.[index]) {
        index++;
        continue;
      }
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
      else if (row.role === "starts") right = Math.max(right, left + 3);
      const isDimmed = matches?.[shown] === 0;
      const own = isTask
        ? taskPaint
        : row.role === "starts"
          ? colour(ENDINGS[worst][2])
          : paintOf(shown);
      const paint = isDimmed ? mix(own, background, DIMMING) : own;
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

  /** @param {Scene} scene @param {Box} box @param {Row} row @param {(index: number) => number} paintOf */
  paintShelf(scene, box, row, paintOf) {
    if (!row.shelf) return;
    const [top, height] = [box.top + row.shelf.top, Math.max(1, row.shelf.height - 2)];
    if (top + height < 0 || top > scene.height) return;
    const { start, length, ending } = this.lanes;
    const matches = this.emphasis();
    let painted = -Infinity;
    for (let index = firstReaching(this.lanes, row, box.from); index < row.stop; index++) {
      if (start[index] > box.to) break;
      const right = box.x(start[index] + length[index]);
      const standsOut = ending[index] > 0 || matches?.[index] === 1;
      if (!this.folded?.[index] || (right < painted && !standsOut)) continue;
      const own = ending[index] > 0 ? colour(ENDINGS[ending[index]][2]) : paintOf(index);
      const left = box.x(start[index]);
      painted = Math.max(right, left + 1);
      const paint = matches?.[index] === 0 ? mix(own, colour("background"), DIMMING) : own;
      scene.box(left, painted, top, top + height, paint);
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
    const tag = long && lanes.count[index] === 1 && tagAt(lanes, index);
    const fits = (/** @type {string | false} */ it) =>
      it && it.length < room && textWidth(it) < room;
    const text = [tag && `${long}  ${tag}`, long, title].find(fits) || fitted(name, room);
    const style = this.emphasis()?.[index] === 0 ? cssColour("faint") : textOn(paint);
    const back = lanes.count[index] === 1 && !(lead > 0) ? paint : undefined;
    scene.text(text, x, (top + bottom) / 2 + (word ? -0.5 : 0.5), style, back);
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
    /** @param {Row} row @param {number} reach */
    const unfolded = (row, reach) => {
      const index = within(row, reach);
      return this.folded?.[index] ? -1 : index;
    };
    const isOnShelf = (/** @type {Row} */ { shelf }) =>
      !box.isFolded && shelf && y - box.top >= shelf.top && y - box.top < shelf.top + shelf.height;
    const found = [
      ...this.rows
        .filter(isOnShelf)
        .map((it) => within(it, 0.5))
        .filter((it) => this.folded?.[it]),
      this.gaps && y - box.top < 4 ? within(this.gaps, 2) : -1,
      isInRow ? unfolded(row, 0.5) : -1,
      this.gaps ? within(this.gaps, 2) : -1,
      isInRow ? unfolded(row, 4) : -1,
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
      box.isFolded || row === this.gaps
        ? { top: 0, height: box.height }
        : (this.folded?.[index] && row.shelf) || row;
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
