// The ways to colour slices.

import { SLICE_COLOURS } from "#common/constants.js";
import { colour, heat } from "#common/theme.js";
import { cached } from "#report/columns.js";
import { groups, labelOf, perReport, report, sites } from "#report/report.js";
import { state } from "#report/state.js";
import { ENDINGS } from "#report/tracks/slices.js";

/** @import { Column, Lanes } from "#report/types.js" */
/** @typedef {(index: number) => number} Painter */

/** Sites with one name share a colour. @type {Map<string, number>} */
const byLabel = new Map();
/** Each later report and site only adds to them, so that no colour changes. */
const named = cached(
  () => `${state.reports} ${sites.length}`,
  () => {
    // Those that take the most time come first, so that they all differ.
    for (const site of [...report.summary.scopes, ...report.summary.spans, ...sites]) {
      if (!byLabel.has(labelOf(site))) byLabel.set(labelOf(site), byLabel.size);
    }
    const siteNumbers = sites.map((site) => byLabel.get(labelOf(site)) ?? 0);
    return { byLabel, drawn: new Set(sites.map(labelOf)), siteNumbers };
  },
);

/** The name of the colour that a label's slices have, by name. @param {string} label */
export function paintOfLabel(label) {
  return `slice-${(named().byLabel.get(label) ?? 0) % SLICE_COLOURS}`;
}

/** Whether any bar has that colour now. A swatch is a legend only then. @param {string} label */
export function isColouredByName(label) {
  return state.colour === "name" && named().drawn.has(label);
}

const allLanes = perReport(() =>
  groups.flatMap((group) => group.tracks).filter((it) => it.kind === "lanes"),
);
const strands = allLanes().flatMap((it) => (it.strand === null ? [] : it.details[it.strand].name));
/** An id says nothing as a colour, and nor does a text that all share. @param {Lanes["details"][0]} detail */
const isTelling = ({ name, ids, texts }) => !ids && name !== "x_request_id" && texts?.length !== 1;
const details = allLanes().flatMap((it) => it.details.filter(isTelling).map(({ name }) => name));
/** The first is the default. */
export const COLOUR_MODES = [
  ...new Set([...strands, "name", "duration", "track", "state", ...details]),
];

/** @type {WeakMap<Column, number>} */
const largest = new WeakMap();

/** @param {Column} values @param {number} most @returns {Painter} */
function byMagnitude(values, most) {
  const shades = Array.from({ length: 33 }, (_, shade) => heat(shade / 32));
  const [scale, none] = [32 / Math.log1p(most || 1), colour("rule")];
  return (index) => shades[Math.round(Math.log1p(values[index]) * scale)] ?? none;
}

/** @param {Column} values */
function largestOf(values) {
  const most = largest.get(values) ?? values.reduce((most, it) => Math.max(most, it || 0), 0);
  largest.set(values, most);
  return most;
}

/** @param {Lanes} lanes @param {string} mode @returns {Painter} */
export function painterFor(lanes, mode) {
  const palette = Array.from({ length: SLICE_COLOURS }, (_, index) => colour(`slice-${index}`));
  const nth = (/** @type {number} */ number) => palette[number % SLICE_COLOURS];
  if (mode === "duration") {
    return byMagnitude(
      lanes.longest,
      allLanes().reduce((most, it) => Math.max(most, largestOf(it.longest)), 0),
    );
  }
  if (mode === "track") {
    const own = nth(allLanes().indexOf(lanes.whole ?? lanes));
    return () => own;
  }
  if (mode === "state") {
    const paints = ENDINGS.map((it) => colour(it[2] || "slice-11"));
    return (index) => paints[lanes.ending[index]];
  }
  // Each track numbers its texts anew, so colours for unfinished requests would match no others.
  if (strands.includes(mode) && lanes.strand !== null && !lanes.trees)
    return () => palette[SLICE_COLOURS - 1];
  const { numbers, texts } = lanes.details.find((it) => it.name === mode) ?? {};
  const { siteNumbers } = named();
  if (!numbers) return (index) => nth(siteNumbers[lanes.site[index]]);
  return texts ? (index) => nth(numbers[index]) : byMagnitude(numbers, largestOf(numbers));
}
