// Each pool's figures, as the summary has them: holders, lifetimes, waits and wrong calls.

import { button, element } from "#common/dom.js";
import { count, counted, duration, exact } from "#common/format.js";
import { table } from "#common/table.js";
import { COUNT, holderColumns, usageColumn } from "#report/cells.js";
import { addPanel, section } from "#report/drawer.js";
import { doubtAt, poolRows } from "#report/pools/rows.js";
import { describeHolder, isRunning, moment, runPrefix } from "#report/report.js";
import { state, update } from "#report/state.js";

/** @import { Column } from "#common/table.js" */
/** @import { PoolRow, Stop, Timed } from "#report/types.js" */

const MISUSE = {
  double_free: "double free",
  id_in_use: "id used twice",
  unknown_free: "block from before the run",
};

/** @template Row @param {string} title @param {(row: Row) => number} value @returns {Column<Row>} */
function unlessZero(title, value) {
  return { title, value: (row) => value(row) || null, show: count };
}

/**
 * @template {{lifetimes: Timed, waits: Timed}} Row
 * @returns {Column<Row>[]}
 */
function timeColumns() {
  return [
    { title: "life p50", value: (row) => row.lifetimes.p50_ns, show: duration },
    { title: "life p99", value: (row) => row.lifetimes.p99_ns, show: duration },
    { title: "life max", value: (row) => row.lifetimes.max_ns, show: duration },
    unlessZero("waits", (row) => row.waits.count),
    { title: "waited", value: (row) => row.waits.total_ns, show: duration },
    { title: "longest wait", value: (row) => row.waits.max_ns, show: duration },
  ];
}

/** @type {Column<PoolRow>[]} */
const poolColumns = [
  { title: "pool", value: (row) => row.name },
  { title: "capacity", value: (row) => row.capacity, show: (it, row) => exact(it, row.unit) },
  {
    title: "peak",
    value: (row) => row.peak,
    show: (it, row) => (doubtAt(row, "peak") ? "at least " : "") + exact(it, row.unit),
  },
  usageColumn((row) => row.peak),
  unlessZero("allocations", (row) => row.allocations),
  unlessZero("failures", (row) => row.failures.count),
  ...timeColumns(),
];

/** @param {number} rows */
function leftOut(rows) {
  return rows > 0 && element("p", "faint", `Left out: ${counted(rows, "more row")}.`);
}

/** @param {PoolRow} pool @param {Stop} stop @param {string} title */
function holders(pool, stop, title) {
  const held = pool.held[stop];
  if (!held) return undefined;
  const { total } = held;
  const least = doubtAt(pool, stop) ? "at least " : "";
  const rows = state.byPath ? held.paths : held.sites;
  const rest = rows.reduce((sum, row) => sum - row.count, total.count);
  return section(
    `${title}: ${least}${exact(total.size, pool.unit)} in ${counted(total.count, "block")}`,
    rows.length > 0 && table(rows, holderColumns(pool, total.size)),
    rest > 0 && element("p", "faint", `Left out: ${counted(rest, "block")} of smaller holders.`),
  );
}

/** @param {PoolRow} pool */
function requests({ sites, sitesCut, resource, unit }) {
  const show = (/** @type {number} */ size) => exact(size, unit);
  /** @type {Column<PoolRow["sites"][0]>[]} */
  const columns = [
    { title: "scope", value: (row) => describeHolder(row, resource) },
    unlessZero("allocations", (row) => row.count),
    { title: "size", value: (row) => (row.count > 0 ? row.size : null), show },
    { title: "largest", value: (row) => row.largest || null, show },
    unlessZero("failures", (row) => row.failures),
    ...timeColumns(),
  ];
  return sites.length > 0 && section("Requests by site", table(sites, columns), leftOut(sitesCut));
}

/** @param {PoolRow} pool */
function wrongCalls({ misuse, misuseCut, resource }) {
  // A larger id is most likely an address.
  const spell = (/** @type {bigint} */ id) => (id < 2 ** 32 ? `${id}` : `0x${id.toString(16)}`);
  /** @type {Column<PoolRow["misuse"][0]>[]} */
  const columns = [
    { title: "kind", value: (row) => MISUSE[row.kind] },
    { title: "scope", value: (row) => describeHolder(row, resource) },
    { ...COUNT, title: "calls" },
    { title: "first id", value: (row) => spell(BigInt(row.id)) },
    { title: "thread", value: (row) => row.tid, show: (tid) => String(tid) },
    { title: "at", value: (row) => row.ts, show: (ts) => moment(ts) },
  ];
  return misuse.length > 0 && section("Wrong calls", table(misuse, columns), leftOut(misuseCut));
}

/** @param {PoolRow} pool */
function doubts({ kind, lower_bounds = {}, unavailable = {} }) {
  /** @param {string} what @param {Record<string, string>} reasons */
  const lines = (what, reasons) =>
    [...new Set(Object.values(reasons))].map((reason) => {
      const figures = Object.keys(reasons).filter((figure) => reasons[figure] === reason);
      const names = figures.map((it) => (it === "live" ? "blocks held at the end" : it));
      return element("p", "warning", `${what} (${names.join(", ")}): ${reason}.`);
    });
  if (kind !== "pool") return [];
  return [...lines("Lower bounds", lower_bounds), ...lines("Unavailable", unavailable)];
}

const poolOptions = {
  pick: (/** @type {PoolRow} */ pool) => update({ pool: poolRows().indexOf(pool) }),
  isPicked: (/** @type {PoolRow} */ pool) =>
    poolRows().length > 1 && pool === poolRows()[state.pool],
  keep: {},
};

/** @param {PoolRow} pool */
function controls(pool) {
  const names = poolRows().map(({ name }) => element("option", {}, name));
  const menu = element("select", { ariaLabel: "Pool" }, ...names);
  menu.selectedIndex = poolRows().indexOf(pool);
  menu.onchange = () => update({ pool: menu.selectedIndex });
  const ways = [false, true].map((byPath) => {
    const made = button(byPath ? "By path" : "By site", "", () => update({ byPath }));
    return Object.assign(made, { ariaPressed: String(byPath === state.byPath) });
  });
  return element("div", "controls", poolRows().length > 1 && menu, ...(pool.held.peak ? ways : []));
}

/** @param {PoolRow} pool */
function titleAtEnd({ endsEarly, run }) {
  if (endsEarly) return "Held at the end of the range";
  return isRunning(run) ? "Held now" : "Still held at the end";
}

addPanel({
  name: "Pools",
  order: 0.5,
  isTall: true,
  follows: ["pool", "byPath"],
  isEmpty: () => poolRows().length === 0,
  render() {
    const pool = poolRows()[state.pool] ?? poolRows()[0];
    const [failedIn, peakIn] = [pool.failures.first?.run, pool.run].map((it) => runPrefix(it));
    return [
      controls(pool),
      pool.failureNote && element("p", "bad", `${failedIn}First failure: ${pool.failureNote}.`),
      ...doubts(pool),
      element(
        "div",
        "beside",
        holders(pool, "firstFailure", `${failedIn}Held at the first failure`),
        holders(pool, "peak", `${peakIn}Held at the peak`),
        holders(pool, "end", titleAtEnd(pool)),
      ),
      requests(pool),
      wrongCalls(pool),
      section("All pools", table(poolRows(), poolColumns, poolOptions)),
    ];
  },
});
