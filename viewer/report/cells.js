// What several tables and cards share.

import { element } from "#common/dom.js";
import { count, duration, exact, share } from "#common/format.js";
import { fullness, shareOf, toneOfShare } from "#report/fullness.js";
import { describeHolder, labelOf, sourceOf } from "#report/report.js";
import { isSought, seek } from "#report/search.js";
import { isColouredByName, paintOfLabel } from "#report/tracks/colours.js";
import { swatch } from "#report/tracks/track.js";

/** @import { Child } from "#common/dom.js" */
/** @import { Column } from "#common/table.js" */
/** @import { Bounded } from "#report/fullness.js" */
/** @import { Holder, Site, Time, Timing } from "#report/types.js" */

/** @param {string} title @returns {Column<Site>[]} */
export function siteColumns(title) {
  return [
    {
      title,
      value: labelOf,
      icon: (site) => isColouredByName(labelOf(site)) && swatch(paintOfLabel(labelOf(site))),
    },
    { title: "site", value: sourceOf },
  ];
}

/** @type {Column<{count: number}>} */
export const COUNT = { title: "count", value: (row) => row.count, show: count };

/**
 * @param {{resource: string, unit?: string | null}} pool @param {number} whole What all rows hold.
 * @returns {Column<Holder & {paint?: string}>[]}
 */
export function holderColumns({ resource, unit }, whole) {
  return [
    {
      title: "holder",
      value: (row) => [...(row.within ?? []), describeHolder(row, resource)].join(" › "),
      icon: (row) => row.paint && swatch(row.paint),
    },
    { ...COUNT, title: "blocks" },
    { title: "size", value: (row) => row.size, show: (size) => exact(size, unit) },
    { title: "share", value: (row) => row.size / (whole || 1), show: share },
  ];
}

/** @param {Time} key @returns {Column<Timing>} */
export function timeColumn(key) {
  return { title: key.slice(0, -3), value: (row) => row[key], show: duration };
}

/** The options of a table whose rows highlight a site's slices. */
export function linkedToLanes() {
  return { pick: seek, isPicked: isSought, keep: {} };
}

/** A bar that is full at 1. @param {number} part */
function meter(part, tone = toneOfShare(part)) {
  const filled = element("i", tone);
  filled.style.width = `${Math.min(1, part) * 100}%`;
  return element("span", "meter", filled);
}

/** @param {number} part @param {string} [tone] */
export function shareWithMeter(part, tone) {
  return element("span", {}, `${share(part)} `, meter(part, tone));
}

/**
 * How full each row's resource is.
 * @template {Bounded} Row
 * @param {(row: Row) => number | null} levelOf @returns {Column<Row>}
 */
export function usageColumn(levelOf) {
  return {
    title: "share",
    value: (row) => (levelOf(row) === null ? null : fullness(levelOf(row) ?? 0, row)),
    show: (part, row) => element("span", {}, `${shareOf(levelOf(row) ?? 0, row)} `, meter(part)),
  };
}

/** The top of a resource's card. @param {string} name @param {number} level @param {Bounded} resource */
export function usageLines(name, level, resource, isLowerBound = false) {
  const part = fullness(level, resource);
  const figure = (isLowerBound && part !== undefined ? "≥ " : "") + shareOf(level, resource);
  return [headline(name, figure, toneOfShare(part)), part !== undefined && meter(part)];
}

/** @param {string} kind @param {() => void} onclick @param {Child[]} lines */
export function card(kind, onclick, ...lines) {
  const made = element("button", { className: `card ${kind}`, onclick }, ...lines);
  // A card with much to say is wider, so that it does not make all of them high.
  made.style.setProperty("--share", String(Math.max(1, made.textContent.length / 100)));
  made.title = [...made.childNodes]
    .map((line) => line.textContent)
    .filter(Boolean)
    .join("\n");
  return made;
}

/** @param {string} title @param {string} figure */
export function headline(title, figure, tone = "") {
  return element("div", "headline", element("b", {}, title), element("b", tone, figure));
}
