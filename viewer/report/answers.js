// What the page opens on: a failure, health, where a dead run stopped, and the peaks nearest to capacity.

import { element } from "#common/dom.js";
import { amount, count, duration, quantity, share } from "#common/format.js";
import { card, headline, meter } from "#report/cells.js";
import { filledPanels } from "#report/drawer.js";
import { goToOpenScope, goToPeak } from "#report/navigate.js";
import { failureCard, leftCard, poolCard } from "#report/pools/cards.js";
import { poolRows } from "#report/pools/rows.js";
import {
  describeSite,
  gaugeName,
  hasTimeline,
  labelOf,
  report,
  runPrefix,
  sourceOf,
  threadOf,
  timeOpen,
} from "#report/report.js";
import { requestCards } from "#report/requests/cards.js";
import { isOfRequests } from "#report/requests/timings.js";
import { seek } from "#report/search.js";
import { update } from "#report/state.js";
import { toneOfShare } from "#report/tracks/gauge.js";

/** @import { OpenScope, Peak, Timing } from "#report/types.js" */

const MOST_CARDS = 5;
/** The pool that failed first, if any did. */
const failed = poolRows.find((pool) => pool.failureNote);
const { health, summary, unread } = report;

function healthCard() {
  const [tone, verdict] = health.verdict;
  const all = health.notes.flatMap((own, run) =>
    own.map(([tone, text]) => [tone, runPrefix(run) + text]),
  );
  const told = failed?.failureNote;
  const notes = all.filter(([, text]) => !(told && text.endsWith(told)));
  notes.unshift(...unread.map((reason) => ["bad", `Left out: ${reason}`]));
  const [worst] = [...notes.filter((it) => it[0] === "bad"), ...notes];
  const more = notes.length > 1 ? ` (and ${count(notes.length - 1)} more)` : "";
  return card(
    worst ? "health wide" : "health",
    () => update({ panel: "Health" }),
    headline("Health", verdict, tone),
    element("div", "faint", health.facts),
    worst && element("div", worst[0], worst[1] + more),
  );
}

/** The scope that began last is the likeliest to matter. @param {OpenScope[]} open */
function stopCard(open) {
  const scope = open.reduce((latest, it) => ((it.ts ?? 0) >= (latest.ts ?? 0) ? it : latest));
  const isRunning = summary.status.runs[scope.run ?? 0].state === "running";
  const facts = [threadOf(scope), `ring ${scope.ring}`];
  return card(
    "stop",
    () => {
      goToOpenScope(scope);
      update({ panel: hasTimeline ? "Selection" : "Health" });
    },
    headline(
      isRunning ? "Now inside" : "Stopped inside",
      open.length > 1 ? `${count(open.length)} open` : "",
      "faint",
    ),
    element("div", "bad", runPrefix(scope.run) + describeSite(scope)),
    element("div", "faint", facts.filter(Boolean).join(", ")),
    scope.ts !== undefined &&
      element("div", "faint", `began at ${duration(scope.ts)}, open for ${timeOpen(scope)}`),
  );
}

/** @param {Peak} peak */
function peakCard(peak) {
  const { observed, capacity, unit } = peak;
  const part = observed.share;
  const figure = capacity
    ? `${amount(observed.peak, unit)} of ${quantity(capacity, unit)}`
    : `peak ${quantity(observed.peak, unit)}`;
  const task = observed.phase === "task" ? `, task ${observed.task_id}` : "";
  return card(
    "peak",
    () => {
      goToPeak(peak);
      update({ panel: hasTimeline ? "Selection" : "Resources" });
    },
    headline(gaugeName(peak), part === undefined ? "" : share(part), toneOfShare(part)),
    part !== undefined && meter(part),
    element("div", {}, figure + task),
    element("div", "faint", runPrefix(observed.run) + describeSite(observed)),
  );
}

/** Where there are no resources, the answer is where the time went. @param {Timing} row */
function timeCard(row) {
  const [p50, p99] = [row.p50_ns, row.p99_ns].map((ns) => duration(ns ?? 0));
  // Spans overlap, so their total says little.
  const figure = row.self_ns === undefined ? `p50 ${p50}` : `${duration(row.self_ns)} self`;
  return card(
    "time",
    () => seek(row),
    headline(labelOf(row), figure),
    element("div", {}, row.count === 1 ? "once" : `${count(row.count)} times, p99 ${p99}`),
    element("div", "faint", sourceOf(row)),
  );
}

/** Nearest to capacity first. Without a capacity, a resource's highest ring stands for all. */
function rankedPeaks() {
  const pressure = (/** @type {Peak} */ it) => it.observed.share ?? -1;
  const peaks = summary.peaks.toSorted(
    (one, other) => pressure(other) - pressure(one) || other.observed.peak - one.observed.peak,
  );
  return peaks.filter(
    (peak) => peak.capacity || peak === peaks.find((it) => it.resource === peak.resource),
  );
}

export function answers() {
  const open = summary.status.open_scopes;
  const first = [
    ...(failed ? [failed] : []).flatMap(failureCard),
    healthCard(),
    ...(open.length > 0 ? [stopCard(open)] : []),
  ];
  const last = filledPanels().flatMap(({ name, headline }) =>
    headline ? card("", () => update({ panel: name }), ...headline()) : [],
  );
  const room = Math.max(2, MOST_CARDS - first.length - last.length);
  const time = (/** @type {Timing} */ it) => it.self_ns ?? it.total_ns ?? 0;
  const pools = poolRows.filter((pool) => pool.kind === "pool");
  const peaks = [
    ...pools.map((pool) => ({ part: pool.share, make: () => poolCard(pool) })),
    ...rankedPeaks().map((peak) => ({ part: peak.observed.share, make: () => peakCard(peak) })),
  ].sort((one, other) => (other.part ?? -1) - (one.part ?? -1));
  const left = pools.flatMap(leftCard).slice(0, 1);
  const timed = [...summary.scopes, ...summary.spans]
    .filter((row) => time(row) && !isOfRequests(row))
    .sort((one, other) => time(other) - time(one));
  const middle = [
    ...peaks.slice(0, room - left.length).map(({ make }) => make()),
    ...left,
    ...timed.slice(0, Math.max(0, room - left.length - peaks.length)).map(timeCard),
  ];
  return element("div", "answers", ...first, ...requestCards(), ...middle, ...last);
}
