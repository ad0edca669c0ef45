// A table that a click on a heading sorts.

import { element, fill } from "#common/dom.js";
import { counted } from "#common/format.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number | null | undefined} value It is left out if no row has one.
 * @property {(value: number, row: Row) => import("#common/dom.js").Child} [show] For numbers.
 * @property {(row: Row) => import("#common/dom.js").Child} [icon] It goes before the value.
 */

/** More are added on request. */
const FIRST_ROWS = 100;
/** Text of more characters than this may wrap. */
const SHORT = 16;
/** Ids are text, and still sort by their value. */
const COLLATOR = new Intl.Collator("en", { numeric: true });

/** Stacks a table that is wider than its room. @param {Element} made */
export function fitTable(made) {
  const room = made.parentElement?.getBoundingClientRect().right ?? Infinity;
  if (made.getBoundingClientRect().right > room + 1) made.classList.add("stacked");
}

const firstLayout = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    firstLayout.unobserve(target);
    fitTable(target);
  }
});

/** An empty cell is the least. @param {ReturnType<Column<unknown>["value"]>[]} cells */
function compare(...cells) {
  const [left, right] = cells;
  if (left == null || right == null) return Number(left != null) - Number(right != null);
  if (typeof left === "number" && typeof right === "number") return left - right;
  return COLLATOR.compare(String(left), String(right));
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} allColumns
 * @param {{pick?: (row: Row) => void, isPicked?: (row: Row) => boolean, keep?: {title?: string, sign?: number, shown?: number}, isFixed?: boolean}} options
 *   `keep` holds the order and length from one table to its successor. One that `isFixed` can't be sorted.
 */
export function table(rows, allColumns, { pick, isPicked, keep = {}, isFixed } = {}) {
  const columns = allColumns.filter((column) => rows.some((row) => column.value(row) != null));
  const made = element("table", pick ? "pickable" : "");
  let shown = keep.shown ?? FIRST_ROWS;

  /** @param {Column<Row>} column */
  function heading({ title, show }) {
    const onclick = () => {
      keep.sign = keep.title === title ? -(keep.sign ?? 1) : show ? -1 : 1;
      keep.title = title;
      render();
    };
    const ariaSort = keep.title !== title ? null : keep.sign === 1 ? "ascending" : "descending";
    const sorter = isFixed ? title : element("button", { onclick }, title);
    return element("th", { className: show ? "number" : "", ariaSort }, sorter);
  }

  /** @param {Row} row */
  function line(row) {
    const cells = columns.map(({ title, value, show, icon }) => {
      const cell = value(row);
      const content = show && typeof cell === "number" ? show(cell, row) : String(cell ?? "");
      const made = element("td", show ? "number" : "", icon?.(row), content);
      made.classList.toggle("long", !show && made.textContent.length > SHORT);
      made.dataset.title = title;
      return made;
    });
    const className = isPicked?.(row) ? "picked" : "";
    return element("tr", { className, onclick: () => pick?.(row) }, ...cells);
  }

  function sorted() {
    const value = columns.find((column) => column.title === keep.title)?.value;
    if (!value) return rows;
    return rows.toSorted((one, other) => compare(value(one), value(other)) * (keep.sign ?? 1));
  }

  function render() {
    const onclick = () => {
      shown *= 5;
      keep.shown = shown;
      render();
    };
    const more = element("button", { onclick }, `${counted(rows.length - shown, "more row")}…`);
    const footer = element("tr", {}, element("td", { colSpan: columns.length }, more));
    fill(made, [
      element("thead", {}, element("tr", {}, ...columns.map(heading))),
      element("tbody", {}, ...sorted().slice(0, shown).map(line)),
      rows.length > shown && element("tfoot", {}, footer),
    ]);
  }

  render();
  firstLayout.observe(made);
  return made;
}
