// Which sizes of each ring and pool would fit, what they would cost in time, and what to set.

import { data } from "#common/data.js";
import { element, fieldList } from "#common/dom.js";
import { count, counted, duration, share } from "#common/format.js";
import { table } from "#common/table.js";
import { addPanel, section } from "#report/drawer.js";
import { exactly, sizesChart } from "#report/sizes.js";

/** @import { Column } from "#common/table.js" */
/** @import { Queue, Ring } from "#report/sizes.js" */

/** @typedef {{setting: string, reasons: string, slowdown: number | null, isForAll: boolean}} Advice */

/** @typedef {[size: string, condition: string]} Conditional */

/** @type {{advice: Advice[], conditional: Conditional[], rings: Ring[], note: string | null} | undefined} */
const capacity = data.capacity;
const [LEAST_WIDTH, GAP] = [440, 40];
/** So many of the largest ranges that fail are written down. */
const MOST_RANGES = 6;

/** The strip may be too coarse to show them. @param {Ring} ring */
function failingSizes(ring) {
  /** @type {number[][]} */
  const joined = [];
  for (const [from, below] of ring.failing) {
    const last = joined.at(-1);
    if (last?.[1] === from) last[1] = below;
    else joined.push([from, below]);
  }
  const above = joined.filter(([from]) => from > (ring.lowerBound ?? 0));
  const texts = above
    .slice(-MOST_RANGES)
    .map(([from, below]) =>
      [...new Set([from, below - 1])].map((size) => exactly(ring, size)).join(" to "),
    );
  const more =
    above.length > texts.length && `${counted(above.length - texts.length, "range")} below these`;
  const text = `Larger than the minimum, and failing: ${[...texts, more].filter(Boolean).join(", ")}`;
  return texts.length > 0 && element("p", "bad", text);
}

/** What a queue loses or waits at the sizes at which it is full. @param {Ring} ring */
function whenFull(ring) {
  if (!ring.queue) return [];
  const { messages, estimate, unavailable, sizes } = ring.queue;
  /** @type {Column<Queue["sizes"][0]>[]} */
  const columns = [
    { title: "size", value: (row) => row.size, show: (size) => exactly(ring, size) },
    { title: "lost", value: (row) => row.lost, show: count },
    {
      title: "of all",
      value: ({ lost }) => (lost && messages ? lost / messages : null),
      show: share,
    },
    { title: "waited", value: (row) => row.waitedNs, show: duration },
  ];
  const need = `With no queue full, it would need about ${exactly(ring, estimate ?? 0)}.`;
  return [
    sizes.length > 0 && table(sizes, columns),
    estimate !== null && element("p", "warning", `${need} Record above that for a safe size.`),
    unavailable && element("p", "faint", `Losses and waits are unavailable: ${unavailable}.`),
  ];
}

/** @param {Ring} ring @param {number} width */
function describeRing(ring, width) {
  const made = section(
    ring.title,
    ring.lowerBound !== null && sizesChart(ring, width),
    failingSizes(ring),
    element("p", "faint", ring.rules),
    ...ring.notes.map((note) => element("p", "faint", note)),
    ring.doubt && element("p", "warning", `Not exact: ${ring.doubt}`),
    ring.noCurve && !ring.doubt && element("p", "faint", `No slowdown curve: ${ring.noCurve}`),
    ring.isSample && element("p", "warning", "Timing decides here, so one run is only a sample."),
    ...whenFull(ring),
  );
  made.style.width = `${width}px`;
  return made;
}

if (capacity) {
  const { advice, conditional, rings, note } = capacity;
  const forAll = advice.filter((line) => line.isForAll);
  const headline = () => [
    element("div", "headline", element("b", {}, "Advised sizes")),
    ...forAll.slice(0, 3).map(({ setting, reasons, slowdown }) => {
      const cost = slowdown ? `, ${slowdown.toFixed(2)}× the time` : "";
      return element(
        "div",
        {},
        setting,
        element("span", "faint", ` ${reasons.split(";")[0]}${cost}`),
      );
    }),
  ];
  addPanel({
    name: "Capacity",
    order: 4,
    headline: forAll.length > 0 ? headline : undefined,
    render(width) {
      const across = Math.max(1, Math.floor((width + GAP) / (LEAST_WIDTH + GAP)));
      const each = Math.floor((width + GAP) / across) - GAP - 1;
      return [
        note && element("p", "warning", note),
        element("div", "side-by-side", ...rings.map((ring) => describeRing(ring, each))),
        advice.length > 0 &&
          section("Advice", fieldList(advice.map((line) => [line.setting, line.reasons]))),
        conditional.length > 0 &&
          section(
            "Conditional sizes, which the trace does not show to be safe",
            fieldList(conditional),
          ),
      ];
    },
  });
}
