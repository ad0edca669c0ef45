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

/** @param {Timing} whole */
function timingCard(whole) {
  const rows = whole.exports ?? [whole];
  const slowest = rows.reduce((worst, it) => ((it.max_ns ?? 0) > (worst.max_ns ?? 0) ? it : worst));
  const p50 = (/** @type {Timing} */ row) => `p50 ${duration(row.p50_ns ?? 0)}`;
  const p99 = (/** @type {Timing} */ row) => `p99 ${duration(row.p99_ns ?? 0)}`;
  const lines = whole.exports
    ? rows
        .slice(0, MOST_LISTED)
        .map((row) => `${runName(row)}: ${`${p50(row)}, ${p99(row)}`.replaceAll(" ", "\u00a0")}`)
    : [`${counted(whole.count, "request")}, ${p99(whole)}`];
  if (rows.length > MOST_LISTED) lines.push(`${count(rows.length - MOST_LISTED)} more in Summary`);
  const go = () => {
    update({ query: "" });
    seek(slowest);
    update({ panel: "Selection" });
  };
  return card(
    "request",
    go,
    headline(labelOf(whole), whole.exports ? "" : p50(whole)),
    ...lines.map((line) => element("div", {}, line)),
    element("div", "faint", `Go to the slowest, ${duration(slowest.max_ns ?? 0)}`),
  );
}

export function requestCards() {
  const rows = report.summary.spans.filter(isOfRequests);
  return NAMES.flatMap((name) => rows.filter((row) => labelOf(row) === name)).map(timingCard);
}
