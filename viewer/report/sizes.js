// One ring's sizes on a logarithmic axis: the strip of those that fit and fail, under the slowdown.

import { NOTICEABLE_SLOWDOWN } from "#common/constants.js";
import { element, prepareCanvas } from "#common/dom.js";
import { roundStep } from "#common/format.js";
import { cssColour } from "#common/theme.js";
import { hideTooltip, onPoint, showTooltip } from "#common/tooltip.js";
import { legend } from "#report/tracks/track.js";

/**
 * @typedef {object} Ring
 * @property {string} title
 * @property {boolean} isInBytes
 * @property {string} rules
 * @property {string[]} notes
 * @property {boolean} isPool A request that has no room fails, and nothing deadlocks.
 * @property {number | null} checkedTo Nothing is known of larger sizes.
 * @property {boolean} onlyWaits A size that fails would wait, and might not deadlock.
 * @property {string | null} doubt Why the sizes between the bounds are not all decided.
 * @property {number | null} now
 * @property {number | null} lowerBound
 * @property {number | null} safeFrom
 * @property {number | null} conditionalFrom Safe only under a rule that nobody gave.
 * @property {number | null} recommended
 * @property {string | null} fullest
 * @property {[from: number, below: number, blocksAt: string][]} failing
 * @property {[size: number, slowdown: number][]} curve
 * @property {string | null} noCurve
 * @property {Queue | null} queue
 * @property {boolean} isSample Timing decides, so another run may need more.
 */

/**
 * @typedef {object} Queue
 * @property {number | null} messages
 * @property {number | null} estimate About what it needs, if it was full in this run.
 * @property {string | null} unavailable Why its sizes have no figures.
 * @property {{size: number, lost: number | null, waitedNs: number | null}[]} sizes Where it is full.
 */

const [LEFT, RIGHT, CURVE_TOP, CURVE_HEIGHT, STRIP_HEIGHT, LABEL_HEIGHT] = [38, 6, 7, 44, 12, 14];
/** The least distance between two ticks of the scale, in pixels. */
const TICK_GAP = 64;

/** As `--sizes` reads it. @param {Ring} ring @param {number} size */
export function exactly(ring, size) {
  const power = ring.isInBytes && [3, 2, 1].find((it) => size > 0 && size % 1024 ** it === 0);
  return power ? `${size / 1024 ** power}${" KMG"[power]}` : String(size);
}

/** What happens at a size that does not fit. @param {Ring} ring */
export function failureWord({ onlyWaits, queue, isPool }) {
  return onlyWaits ? "would wait" : queue ? "is full" : isPool ? "fails" : "deadlocks";
}

/** By the strip's colours. @param {Ring} ring */
function verdictsOf(ring) {
  return { good: "fits", bad: failureWord(ring), rule: "unknown" };
}

/** @param {Ring} ring */
export function sizesLegend(ring) {
  const isDecided = !ring.doubt && ring.checkedTo === null;
  const verdicts = Object.entries(verdictsOf(ring)).slice(0, isDecided ? 2 : 3);
  /** @type {[string, string][]} */
  const keys = verdicts.map(([tone, word]) => [word, tone]);
  if (ring.curve.length > 0)
    keys.push(["run time, as a multiple of that with ample room", "series-0"]);
  return element("p", "faint", legend(keys));
}

/** @param {Ring} ring @param {number} size @returns {["good" | "bad" | "rule", string?]} */
function verdictAt(ring, size) {
  if (size < (ring.lowerBound ?? 0)) return ["bad", `Fullest in ${ring.fullest}`];
  const range = ring.failing.find(([from, below]) => from <= size && size < below);
  if (range) return ["bad", `${ring.isPool ? "Fails" : "Blocks"} in ${range[2]}`];
  if (size > (ring.checkedTo ?? Infinity)) return ["rule", "It was not searched"];
  if (!ring.doubt || size >= (ring.safeFrom ?? Infinity)) return ["good"];
  const isConditional = size >= (ring.conditionalFrom ?? Infinity);
  return isConditional ? ["rule", "It fits only under a rule that nobody gave"] : ["rule"];
}

/** @param {Ring} ring @param {number} width */
function axisOf(ring, width) {
  const lastFelt = ring.curve.findLastIndex(([, slowdown]) => slowdown >= NOTICEABLE_SLOWDOWN);
  const flat = ring.curve[Math.min(lastFelt + 1, ring.curve.length - 1)]?.[0];
  const least = Math.max(1, ring.lowerBound ?? 1);
  const needed = Math.max(1.5 * least, ring.recommended ?? 0, flat ?? 0);
  const [low, high] = [
    least / 1.25,
    1.1 * (ring.now && ring.now < 4 * needed ? Math.max(needed, ring.now) : needed),
  ];
  const perPixel = Math.log(high / low) / (width - LEFT - RIGHT);
  return {
    low,
    high,
    x: (/** @type {number} */ size) =>
      LEFT + Math.log(Math.min(high, Math.max(low, size)) / low) / perPixel,
    size: (/** @type {number} */ x) => Math.floor(low * Math.exp((x - LEFT) * perPixel)),
  };
}

/** @typedef {ReturnType<typeof axisOf>} Axis */

/** @param {CanvasRenderingContext2D} context @param {Ring} ring @param {Axis} axis */
function drawCurve(context, { curve }, { x, low, high }) {
  const worst = Math.max(1.1, ...curve.map(([, slowdown]) => slowdown));
  const y = (/** @type {number} */ slowdown) =>
    CURVE_TOP + (CURVE_HEIGHT - 2 * CURVE_TOP) * ((worst - slowdown) / (worst - 1));
  context.textAlign = "right";
  for (const level of [1, worst]) {
    context.fillStyle = cssColour("grid");
    context.fillRect(x(low), Math.round(y(level)), x(high) - x(low), 1);
    context.fillStyle = cssColour("faint");
    context.fillText(`${level.toFixed(2)}×`, LEFT - 5, y(level));
  }
  context.beginPath();
  for (const [size, slowdown] of curve) if (size <= high) context.lineTo(x(size), y(slowdown));
  const [, last] = curve.findLast(([size]) => size <= high) ?? curve[0];
  if (last < NOTICEABLE_SLOWDOWN) context.lineTo(x(high), y(last));
  Object.assign(context, { strokeStyle: cssColour("series-0"), lineWidth: 1.5 }).stroke();
}

/** @param {CanvasRenderingContext2D} context @param {Ring} ring @param {Axis} axis @param {number} top */
function drawStrip(context, ring, { x, low, high }, top) {
  /** @param {string} tone @param {number} from @param {number} below */
  const paint = (tone, from, below) => {
    context.fillStyle = cssColour(tone);
    context.fillRect(x(from), top, Math.max(1, x(below) - x(from)), STRIP_HEIGHT);
  };
  paint(ring.doubt ? "rule" : "good", low, high);
  if (ring.safeFrom !== null) paint("good", ring.safeFrom, high);
  if ((ring.checkedTo ?? high) < high) paint("rule", (ring.checkedTo ?? 0) + 1, high);
  paint("bad", low, ring.lowerBound ?? low);
  for (const [from, below] of ring.failing) paint("bad", from, below);
}

/** Round sizes that are about evenly spread along the axis. @param {Ring} ring @param {Axis} axis */
function ticksOf(ring, { x, size: sizeAt, low, high }) {
  const ticks = [];
  for (let least = Math.ceil(low); ; least = Math.max(least + 1, sizeAt(x(least) + TICK_GAP) + 1)) {
    const reach = Math.max(1, (sizeAt(x(least) + TICK_GAP) - least) / 3);
    // So that it can be written with a K, an M or a G.
    const unit = 1024 ** Math.floor(Math.log2(Math.max(1, least / 2)) / 10);
    const step = ring.isInBytes
      ? Math.max(unit, 2 ** Math.ceil(Math.log2(reach)))
      : roundStep(reach);
    least = Math.ceil(least / step) * step;
    if (least > high || x(least) > x(high) - TICK_GAP / 4) return ticks;
    ticks.push(least);
  }
}

/** @param {CanvasRenderingContext2D} context @param {Ring} ring @param {Axis} axis @param {number} top */
function drawScale(context, ring, axis, top) {
  Object.assign(context, { textAlign: "center", fillStyle: cssColour("faint") });
  for (const size of ticksOf(ring, axis)) {
    context.fillText(exactly(ring, size), axis.x(size), top + LABEL_HEIGHT / 2 - 2);
    context.fillRect(Math.round(axis.x(size)), top + LABEL_HEIGHT - 3, 1, 3);
  }
}

/** Returns the labels, each in the first row where it is clear of the others. @param {CanvasRenderingContext2D} context @param {Ring} ring @param {Axis} axis */
function placeLabels(context, ring, { x, high }) {
  const isBelowSafe = ring.lowerBound !== ring.safeFrom;
  /** @type {[number | null, string, string][]} */
  const marks = [
    [isBelowSafe ? ring.lowerBound : null, ring.doubt ? "at least" : "minimum", "faint"],
    [ring.safeFrom === ring.recommended ? null : ring.safeFrom, "safe from", "faint"],
    [ring.conditionalFrom, "conditional", "faint"],
    [ring.recommended, "advised", "accent"],
    [ring.now, "now", "text"],
  ];
  /** @type {{text: string, tone: string, at: number | false, left: number, right: number, row: number}[]} */
  const placed = [];
  for (const [size, name, tone] of marks) {
    if (size === null) continue;
    const text = `${name} ${exactly(ring, size)}${size > high ? " →" : ""}`;
    const { width } = context.measureText(text);
    const left = Math.max(0, Math.min(x(size) - width / 2, x(high) - width));
    const right = left + width + 6;
    let row = 0;
    while (placed.some((it) => it.row === row && it.left < right && left < it.right)) row++;
    placed.push({ text, tone, at: size <= high && x(size), left, right, row });
  }
  return placed;
}

/** @param {Ring} ring @param {number} width */
export function sizesChart(ring, width) {
  const canvas = element("canvas", { role: "img", ariaLabel: `Sizes of ${ring.title}` });
  const axis = axisOf(ring, width);
  const top = (ring.curve.length > 0 ? CURVE_HEIGHT : 4) + LABEL_HEIGHT;
  const labels = placeLabels(prepareCanvas(canvas, width, 1), ring, axis);
  const rowTop = (/** @type {number} */ row) => top + STRIP_HEIGHT + 4 + row * LABEL_HEIGHT;
  const context = prepareCanvas(
    canvas,
    width,
    rowTop(1 + Math.max(0, ...labels.map((it) => it.row))),
  );
  if (ring.curve.length > 0) drawCurve(context, ring, axis);
  drawScale(context, ring, axis, top - LABEL_HEIGHT);
  drawStrip(context, ring, axis, top);
  context.textAlign = "left";
  for (const { text, tone, at, left, row } of labels) {
    context.fillStyle = cssColour(tone);
    context.fillText(text, left, rowTop(row) + LABEL_HEIGHT / 2);
    if (at) context.fillRect(Math.round(at) - 1, top - 3, 2, STRIP_HEIGHT + 6);
  }

  onPoint(canvas, (move) => {
    if (move.offsetX < LEFT) return hideTooltip();
    const size = axis.size(move.offsetX);
    const [tone, why] = verdictAt(ring, size);
    const point = tone === "good" && ring.curve.findLast((it) => it[0] <= size);
    const verdict = verdictsOf(ring)[tone];
    showTooltip(move, [
      element(
        "b",
        tone,
        `${size}${ring.isInBytes ? (size === 1 ? " byte" : " bytes") : ""}: ${verdict}`,
      ),
      why && element("div", {}, why),
      point && element("div", {}, `${point[1].toFixed(2)}× the time at ${exactly(ring, point[0])}`),
    ]);
  });
  return canvas;
}
