// The cards of pools: who ran out, how full each got, and what was left held.

import { element } from "#common/dom.js";
import { amount, counted, duration, exact, quantity, share } from "#common/format.js";
import { card, headline, meter } from "#report/cells.js";
import { doubtAt, goToPool, roomAtFailure } from "#report/pools/rows.js";
import { describeHolder, runPrefix } from "#report/report.js";
import { toneOfShare } from "#report/tracks/gauge.js";

/** @import { PoolRow, Stop } from "#report/types.js" */

/** @param {PoolRow} pool */
export function failureCard(pool) {
  const { count, first } = pool.failures;
  if (!first) return [];
  const size = first.size === null ? "an unknown size" : exact(first.size, pool.unit);
  const when = first.ts === undefined ? "" : ` at ${duration(first.ts)}`;
  const who = runPrefix(first.run) + describeHolder(first, pool.resource);
  return card(
    "failure wide",
    () => goToPool(pool, "firstFailure"),
    headline(`${pool.name} ran out`, counted(count, "failure"), "bad"),
    element("div", "bad", `${who} asked for ${size}${when}.`),
    element("div", {}, roomAtFailure(pool)),
  );
}

/** @param {PoolRow} pool @param {Stop} stop */
function largestHolder(pool, stop) {
  const { total, sites = [] } = pool.held[stop] ?? {};
  if (!total?.size) return undefined;
  const who = describeHolder(sites[0], pool.resource);
  return element("div", "faint", `${share(sites[0].size / total.size)} held by ${who}`);
}

/** @param {PoolRow} pool */
export function poolCard(pool) {
  const { capacity, unit, share: part } = pool;
  const [peak, least] = [pool.peak ?? 0, doubtAt(pool, "peak") ? "at least " : ""];
  const figure = capacity
    ? `${least}${amount(peak, unit)} of ${quantity(capacity, unit)}`
    : `peak ${least}${quantity(peak, unit)}`;
  return card(
    "peak",
    () => goToPool(pool, "peak"),
    headline(pool.name, part === undefined ? "" : (least && "≥ ") + share(part), toneOfShare(part)),
    part !== undefined && meter(part),
    element("div", {}, runPrefix(pool.run) + figure),
    largestHolder(pool, "peak"),
  );
}

/** @param {PoolRow} pool */
export function leftCard(pool) {
  const total = pool.held.end?.total;
  if (!total?.count || pool.endsEarly) return [];
  const least = doubtAt(pool, "end") ? "at least " : "";
  return card(
    "left",
    () => goToPool(pool, "end"),
    headline(`Left in ${pool.name}`, counted(total.count, "block"), "warning"),
    element("div", {}, `${least}${exact(total.size, pool.unit)} held at the end`),
    largestHolder(pool, "end"),
  );
}
