// The cards of pools: who ran out, how full each got, and what was left held.

import { element } from "#common/dom.js";
import { counted, duration, exact, share } from "#common/format.js";
import { card, headline, usageLines } from "#report/cells.js";
import { withReserved } from "#report/fullness.js";
import { doubtAt, goToPool, roomAtFailure } from "#report/pools/rows.js";
import { describeHolder, isRunning, OF_PART, runPrefix } from "#report/report.js";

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

/** How full it was at its peak, or when the run stopped. @param {PoolRow} pool @param {"peak" | "end"} stop */
export function poolCard(pool, stop) {
  const level = (stop === "end" ? pool.held.end?.total.size : pool.peak) ?? 0;
  const least = doubtAt(pool, stop) ? "at least " : "";
  const figure = least + withReserved(level, pool);
  const text = stop === "end" ? `${figure} after its last call` : `peak${OF_PART} ${figure}`;
  return card(
    stop === "end" ? "level" : "peak",
    () => goToPool(pool, stop),
    ...usageLines(pool.name, level, pool, least !== ""),
    element("div", {}, runPrefix(pool.run) + text),
    largestHolder(pool, stop),
  );
}

/** @param {PoolRow} pool */
export function leftCard(pool) {
  const total = pool.held.end?.total;
  if (!total?.count || pool.endsEarly || isRunning(pool.run)) return [];
  const least = doubtAt(pool, "end") ? "at least " : "";
  return card(
    "left",
    () => goToPool(pool, "end"),
    headline(`Left in ${pool.name}`, counted(total.count, "block"), "warning"),
    element("div", {}, `${least}${exact(total.size, pool.unit)} held at the end`),
    largestHolder(pool, "end"),
  );
}
