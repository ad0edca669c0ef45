// The cards of aiperf exports.

import { element } from "#common/dom.js";
import { count, counted, duration } from "#common/format.js";
import { card, headline } from "#report/cells.js";
import { labelOf, report } from "#report/report.js";
import { runName } from "#report/requests/columns.js";
import { isOfRequests } from "#report/requests/timings.js";
import { seek } from "#report/search.js";
import { update } from "#report/state.js";

/** @import { Timing } from "#report/types.js" */

const NAMES = ["request", "sub-agent request", "time to first token", "decode"];
/** The most exports that a card lists. */
const MOST_LISTED = 4;

/** No line breaks within it. @param {string} name */
function figure(name, ns = 0) {
  return `${name} ${duration(ns)}`.replaceAll(" ", "\u00a0");
}

/** @param {Timing} whole */
function timingCard(whole) {
  const rows = whole.exports ?? [whole];
  const slowest = rows.reduce((worst, it) => ((it.max_ns ?? 0) > (worst.max_ns ?? 0) ? it : worst));
  const p50 = (/** @type {Timing} */ row) => figure("p50", row.p50_ns);
  const p99 = (/** @type {Timing} */ row) => figure("p99", row.p99_ns);
  const lines = whole.exports
    ? rows.slice(0, MOST_LISTED).map((row) => `${runName(row)}: ${p50(row)}, ${p99(row)}`)
    : [`${counted(whole.count, "request")}, ${p99(whole)}`];
  if (rows.length > MOST_LISTED) lines.push(`${count(rows.length - MOST_LISTED)} more in Summary`);
  const go = () => {
    update({ query: "" });
    seek(slowest);
    update({ panel: "Selection" });
  };
  return card(
    whole.exports ? "request wide" : "request",
    go,
    headline(labelOf(whole), whole.exports ? "" : p50(whole)),
    ...lines.map((line) => element("div", {}, line)),
    element("div", "faint", `Go to the ${figure("slowest,", slowest.max_ns)}`),
  );
}

export function requestCards() {
  const rows = report.summary.spans.filter(isOfRequests);
  return NAMES.flatMap((name) => rows.filter((row) => labelOf(row) === name)).map(timingCard);
}
