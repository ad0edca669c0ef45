// The cards of a run that stopped: in which scope, and how full its resources were then.

import { element } from "#common/dom.js";
import { count, counted, duration, quantity } from "#common/format.js";
import { card, headline, usageLines } from "#report/cells.js";
import { NOTABLE, usable, withReserved } from "#report/fullness.js";
import { goToLastSample, goToOpenScope } from "#report/navigate.js";
import {
  describeSite,
  gaugeName,
  isRunning,
  report,
  runPrefix,
  threadOf,
  timeOpen,
} from "#report/report.js";
import { update } from "#report/state.js";

/** @import { LastLevel } from "#report/types.js" */

/** So many other threads are named on the card. The Health panel has all. */
const MOST_OTHERS = 2;

/** The run whose last moment matters more than its peaks, if there is one. */
export function stoppedRun() {
  const { stops, worstFirst } = report.health;
  return worstFirst.find((run) => stops[run].hasDied || isRunning(run));
}

/** The timeline may lack what a card speaks of. @param {boolean} isFound */
function showDetails(isFound) {
  update({ panel: isFound ? "Selection" : "Health" });
}

export function stopCard() {
  const { stops, worstFirst } = report.health;
  const run = stoppedRun() ?? worstFirst.find((it) => stops[it].open > 0);
  if (run === undefined || stops[run].open === 0) return [];
  const { open, threads } = stops[run];
  const [{ scopes, evidence }, ...others] = threads;
  const [scope] = scopes;
  const facts = [threadOf(scope), `ring ${scope.ring}`, others.length > 0 && evidence];
  const named = others
    .slice(0, MOST_OTHERS)
    .map(({ scopes: [it] }) => `${threadOf(it)} in ${describeSite(it)}`);
  const unnamed =
    others.length > MOST_OTHERS && counted(others.length - MOST_OTHERS, "more thread");
  return card(
    "stop wide",
    () => showDetails(goToOpenScope(scope)),
    headline(
      isRunning(run) ? "Now inside" : "Stopped inside",
      open > 1 ? `${count(open)} open` : "",
      "faint",
    ),
    element("div", "bad", runPrefix(run) + describeSite(scope)),
    element("div", "faint", facts.filter(Boolean).join(", ")),
    scope.ts !== undefined &&
      element("div", "faint", `began at ${duration(scope.ts)}, open for ${timeOpen(scope)}`),
    others.length > 0 &&
      element("div", "faint", `Also: ${[...named, unnamed].filter(Boolean).join("; ")}`),
  );
}

/** @param {number} run @param {LastLevel} level */
function levelCard(run, level) {
  const latest = isRunning(run) ? "now" : "at the stop";
  const when = level.isAsAtBegin
    ? "when that scope began"
    : level.isOwn
      ? latest
      : "when last sampled";
  return card(
    "level",
    () => showDetails(goToLastSample(run, level)),
    ...usageLines(gaugeName(level), level.level, level),
    element("div", {}, withReserved(level.level, level)),
    element("div", "faint", runPrefix(run) + when),
  );
}

/** A scope can exhaust a ring between two samples. @param {number} run @param {LastLevel[]} own */
function unseenCard(run, own) {
  const rings = own
    .filter((it) => it.capacity && it.ring !== null)
    .sort((a, b) => usable(a) - usable(b));
  if (rings.length === 0 || !report.health.stops[run].hasDied) return [];
  const room = rings.map((it) => `${it.resource} ${quantity(usable(it) - it.level, it.unit)}`);
  return card(
    "unseen",
    () => showDetails(false),
    headline(`Ring ${rings[0].ring}`, "not measured", "warning"),
    element("div", {}, `Free when that scope began: ${room.join(", ")}`),
    element("div", "faint", "Record with --scope-stats-task to see what it took"),
  );
}

/** The most telling first. @param {number} run */
export function levelCards(run) {
  const { levels } = report.health.stops[run];
  const own = levels.filter((it) => it.isOwn);
  const isUnseen = own.every((it) => it.isAsAtBegin && it.level < usable(it));
  const notable = levels.filter((it) => it.level >= NOTABLE * usable(it));
  const unseen = isUnseen ? [unseenCard(run, own)].flat() : [];
  const others = levels.filter((it) => it.level > 0 && !notable.includes(it));
  // Beside a warning that nothing was measured, a level near zero would only mislead.
  const shown = [...notable, ...(unseen.length > 0 ? [] : others)];
  return [...shown.map((it) => levelCard(run, it)), ...unseen];
}
