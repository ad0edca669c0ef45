// What the page opens on: a failure, health, where a dead run stopped, and the peaks nearest to capacity.

import { element } from "#common/dom.js";
import { count, counted, duration } from "#common/format.js";
import { card, headline, usageLines } from "#report/cells.js";
import { filledPanels } from "#report/drawer.js";
import { fullness, withReserved } from "#report/fullness.js";
import { goToPeak } from "#report/navigate.js";
import { failureCard, leftCard, poolCard } from "#report/pools/cards.js";
import { poolRows } from "#report/pools/rows.js";
import {
  describeSite,
  gaugeName,
  hasTimeline,
  labelOf,
  OF_PART,
  report,
  runPrefix,
  sourceOf,
} from "#report/report.js";
import { requestCards } from "#report/requests/cards.js";
import { isOfRequests } from "#report/requests/timings.js";
import { seek } from "#report/search.js";
import { update } from "#report/state.js";
import { levelCards, stopCard, stoppedRun } from "#report/stop.js";
import { triggerCard } from "#report/triggers.js";

/** @import { Peak, Timing } from "#report/types.js" */

const MOST_CARDS = 5;
/** The pool that failed first, if any did. */
const failed = () => poolRows().find((pool) => pool.failureNote);

function healthCard() {
  const { health, unread } = report;
  const [tone, verdict] = health.verdict;
  const all = health.worstFirst.flatMap((run) =>
    health.notes[run].map(([tone, text]) => [tone, runPrefix(run) + text]),
  );
  const told = failed()?.failureNote;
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

/** @param {Peak} peak */
function peakCard(peak) {
  const { observed } = peak;
  const task = observed.phase === "task" ? `, task ${observed.task_id}` : "";
  return card(
    "peak",
    () => {
      goToPeak(peak);
      update({ panel: hasTimeline ? "Selection" : "Resources" });
    },
    ...usageLines(gaugeName(peak), observed.peak, peak),
    element("div", {}, `peak${OF_PART} ${withReserved(observed.peak, peak)}${task}`),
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
    element(
      "div",
      {},
      row.count === 1 ? "once" : `${counted(row.count, "time")}, p99 ${p99}`,
      OF_PART,
    ),
    element("div", "faint", sourceOf(row)),
  );
}

/** @param {Peak} peak */
const pressure = (peak) => fullness(peak.observed.peak, peak);

/** Nearest to capacity first. Without a capacity, a resource's highest ring stands for all. */
function rankedPeaks() {
  const peaks = report.summary.peaks
    .filter((peak) => peak.observed.peak > 0)
    .sort((a, b) => (pressure(b) ?? -1) - (pressure(a) ?? -1) || b.observed.peak - a.observed.peak);
  return peaks.filter(
    (peak) => peak.capacity || peak === peaks.find((it) => it.resource === peak.resource),
  );
}

/** Each makes its card. Of a run that stopped, its last moment matters, and not an earlier peak. */
function resourceCards() {
  // Whoever asks for a part wants that part's figures.
  const run = report.part?.hasOwnFigures ? undefined : stoppedRun();
  const levels = run === undefined ? [] : levelCards(run).map((made) => () => made);
  const isAtStop = run !== undefined && report.health.stops.length === 1 && !failed();
  const pools = poolRows()
    .filter((pool) => pool.kind === "pool")
    .map((pool) => {
      const atEnd = isAtStop ? pool.held.end?.total.size : 0;
      const part = fullness(atEnd || (pool.peak ?? 0), pool);
      return { part, make: () => poolCard(pool, atEnd ? "end" : "peak") };
    });
  const peaks = levels.length > 0 ? [] : rankedPeaks();
  const ranked = [
    ...pools,
    ...peaks.map((peak) => ({ part: pressure(peak), make: () => peakCard(peak) })),
  ].sort((one, other) => (other.part ?? -1) - (one.part ?? -1));
  const makers = ranked.map(({ make }) => make);
  // The fullest pool keeps its place beside the first level.
  return [...levels.slice(0, 1), ...makers, ...levels.slice(1)];
}

export function answers() {
  const { summary } = report;
  const first = [
    ...[failed() ?? []].flat().flatMap(failureCard),
    healthCard(),
    triggerCard(),
    stopCard(),
  ].flat();
  const last = filledPanels().flatMap(({ name, headline }) => {
    const lines = headline?.() ?? [];
    return lines.length > 0 ? card("wide", () => update({ panel: name }), ...lines) : [];
  });
  const room = Math.max(2, MOST_CARDS - first.length - last.length);
  const time = (/** @type {Timing} */ it) => it.self_ns ?? it.total_ns ?? 0;
  const resources = resourceCards();
  const pools = poolRows().filter((pool) => pool.kind === "pool");
  const left = pools.flatMap(leftCard).slice(0, 1);
  const timed = [...summary.scopes, ...summary.spans]
    .filter((row) => time(row) && !isOfRequests(row))
    .sort((one, other) => time(other) - time(one));
  const middle = [
    ...resources.slice(0, room - left.length).map((make) => make()),
    ...left,
    ...timed.slice(0, Math.max(0, room - left.length - resources.length)).map(timeCard),
  ];
  return element("div", "answers", ...first, ...requestCards(), ...middle, ...last);
}
