// What made a run in flight mode write its history: the page opens on the latest trigger.

import { element } from "#common/dom.js";
import { count, duration } from "#common/format.js";
import { table } from "#common/table.js";
import { card, headline } from "#report/cells.js";
import { addPanel } from "#report/drawer.js";
import { show } from "#report/navigate.js";
import { groups, moment, perReport, report, runPrefix } from "#report/report.js";
import { update } from "#report/state.js";

/** @import { Column } from "#common/table.js" */
/** @import { Trigger } from "#report/types.js" */

/** How much is shown before a trigger that has no duration of its own. */
const LEAD_UP = 1e8;
const triggers = () => report.summary.triggers ?? [];

/** Its place on the axis, unless the timeline lacks it. @param {Trigger} trigger */
function timeOf({ ts, run = 0 }) {
  const { markers, offset } = groups[run];
  return ts !== null && markers.some((it) => it.time === ts) ? offset + ts : undefined;
}

const latestTrigger = perReport(() =>
  triggers()
    .toSorted((a, b) => (timeOf(a) ?? -1) - (timeOf(b) ?? -1))
    .at(-1),
);

const slowest = perReport(() => report.summary.scopes.flatMap((row) => row.slowest ?? []));

/** That of the scope that was too slow, if it is among its site's slowest. @param {Trigger} trigger */
function tagOf({ ts, dur, run = 0 }) {
  return slowest().find(
    (it) => it.dur === dur && it.ts !== null && it.ts + dur === ts && (it.run ?? 0) === run,
  )?.tag;
}

export function goToTrigger(trigger = latestTrigger()) {
  const time = trigger && timeOf(trigger);
  if (time === undefined) return;
  const length = trigger?.dur ?? LEAD_UP;
  show(time - 1.25 * length, time + 0.25 * length);
}

export function triggerCard() {
  const [latest, { triggers_fired = 0 }] = [latestTrigger(), report.summary];
  if (!latest) return [];
  const { reason, ts, dur, run } = latest;
  const facts = [ts !== null && `at ${duration(ts)}`, dur !== undefined && `took ${duration(dur)}`];
  const tag = tagOf(latest);
  const pick = () => {
    goToTrigger();
    update({ panel: "Triggers" });
  };
  return [
    card(
      "trigger",
      pick,
      headline("Trigger", triggers_fired > 1 ? `latest of ${count(triggers_fired)}` : "", "faint"),
      element("div", "warning", runPrefix(run) + reason),
      tag && element("div", {}, tag),
      element("div", "faint", facts.filter(Boolean).join(", ")),
    ),
  ];
}

/** @type {Column<Trigger>[]} */
const columns = [
  { title: "reason", value: (it) => runPrefix(it.run) + it.reason },
  { title: "at", value: (it) => it.ts, show: (ts) => moment(ts) },
  { title: "took", value: (it) => it.dur, show: (ns) => duration(ns) },
  { title: "tag", value: tagOf },
];

function counts() {
  const { triggers_fired = 0, triggers_suppressed = 0 } = report.summary;
  return `${count(triggers_fired)} fired, and the rate limit held back ${count(triggers_suppressed)}.`;
}

addPanel({
  name: "Triggers",
  order: 6.5,
  isEmpty: () => !latestTrigger(),
  render: () => [
    element("p", "faint", counts()),
    table(triggers(), columns, { pick: goToTrigger }),
  ],
});
