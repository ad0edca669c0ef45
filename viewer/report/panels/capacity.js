// Which sizes of each ring and pool would fit, what they would cost in time, and what to set.

import { element, fieldList } from "#common/dom.js";
import { count, duration, share } from "#common/format.js";
import { table } from "#common/table.js";
import { addPanel, section } from "#report/drawer.js";
import { OF_WHOLE, report } from "#report/report.js";
import { exactly, failureWord, sizesChart, sizesLegend } from "#report/sizes.js";

/** @import { Column } from "#common/table.js" */
/** @import { Queue, Ring } from "#report/sizes.js" */

/** @typedef {{setting: string, reasons: string, caveats: string[], slowdown: string | null, isForAll: boolean}} Advice */

/** @typedef {[size: string, condition: string]} Conditional */

/** @typedef {{advice: Advice[], conditional: Conditional[], rings: Ring[], note: string | null}} Capacity */

const [LEAST_WIDTH, GAP] = [440, 40];
/** So many lines of advice are on the card. */
const MOST_ON_CARD = 3;
/** So many ranges that fail are written down at first. */
const FIRST_RANGES = 6;

/** The strip may be too coarse to show them. @param {Ring} ring */
function failingSizes(ring) {
  /** @type {{from: number, to: number, at: Set<string>}[]} */
  const joined = [];
  for (const [from, below, at] of ring.failing) {
    const last = joined.at(-1);
    if (last?.to === from - 1) Object.assign(last, { to: below - 1, at: last.at.add(at) });
    else joined.push({ from, to: below - 1, at: new Set([at]) });
  }
  // The largest are those that surprise.
  const above = joined.filter(({ from }) => from > (ring.lowerBound ?? 0)).reverse();
  const show = (/** @type {number} */ size) => exactly(ring, size);
  /** @type {Column<typeof joined[0]>[]} */
  const columns = [
    { title: "from", value: (row) => row.from, show },
    { title: "below", value: (row) => row.to + 1, show },
    {
      title: ring.isPool ? "fails in" : "blocks in",
      value: ({ at }) => [...at][0] + (at.size > 1 ? `, and ${count(at.size - 1)} more` : ""),
    },
  ];
  const title = `Larger than the minimum, and still it ${failureWord(ring)}:`;
  const options = { keep: { shown: FIRST_RANGES } };
  return above.length > 0 ? [element("p", "bad", title), table(above, columns, options)] : [];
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
    ...(ring.lowerBound === null ? [] : [sizesChart(ring, width), sizesLegend(ring)]),
    ...failingSizes(ring),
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

function headline() {
  const forAll = report.capacity?.advice.filter((line) => line.isForAll) ?? [];
  if (forAll.length === 0) return [];
  const shown = forAll.slice(0, MOST_ON_CARD);
  const warnings = [...new Set(shown.flatMap((line) => line.caveats))].map((caveat) => {
    const settings = shown.filter((line) => line.caveats.includes(caveat));
    return `${settings.map((line) => line.setting).join(", ")}: ${caveat}`;
  });
  const unsure = (report.capacity?.rings ?? []).filter((it) => it.recommended === null);
  return [
    element("div", "headline", element("b", {}, `Advised sizes${OF_WHOLE}`)),
    ...shown.map(({ setting, reasons, slowdown }) => {
      const cost = slowdown ? `; takes ${slowdown} the time` : "";
      return element(
        "div",
        {},
        setting,
        element("span", "faint", ` (${reasons.split(";")[0]}${cost})`),
      );
    }),
    ...warnings.map((text) => element("div", "warning", text)),
    ...unsure.slice(0, MOST_ON_CARD).map((ring) => {
      const least = ring.lowerBound ? `; it needs at least ${exactly(ring, ring.lowerBound)}` : "";
      return element("div", "faint unadvised", `${ring.title}: no safe size is known${least}`);
    }),
    forAll.length > shown.length &&
      element("div", "faint", `and ${count(forAll.length - shown.length)} more`),
  ];
}

addPanel({
  name: "Capacity",
  order: 4,
  isTall: true,
  isEmpty: () => !report.capacity,
  headline,
  render(width) {
    if (!report.capacity) return [];
    const { advice, conditional, rings, note } = report.capacity;
    const across = Math.max(1, Math.floor((width + GAP) / (LEAST_WIDTH + GAP)));
    const each = Math.floor((width + GAP) / across) - GAP - 1;
    return [
      note && element("p", "warning", note),
      advice.length > 0 &&
        section(
          `Advice${OF_WHOLE && " for the whole run"}`,
          fieldList(advice.map((line) => [line.setting, line.reasons])),
        ),
      conditional.length > 0 &&
        section(
          "Conditional sizes, which the trace does not show to be safe",
          fieldList(conditional),
        ),
      element("div", "side-by-side", ...rings.map((ring) => describeRing(ring, each))),
    ];
  },
});
