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

/** Tab stops at one row, the arrow keys go to the others, and Enter chooses. @param {HTMLTableSectionElement} body */
function followKeys(body) {
  const rows = [...body.rows];
  let current = rows.find((row) => row.matches(".picked")) ?? rows[0];
  if (current) current.tabIndex = 0;
  body.addEventListener("focusin", ({ target }) => {
    current.tabIndex = -1;
    current = rows.find((row) => row === target) ?? current;
    current.tabIndex = 0;
  });
  body.onkeydown = (press) => {
    const at = current.sectionRowIndex;
    const next = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: rows.length - 1 }[press.key];
    if (next !== undefined) rows[next]?.focus();
    else if (press.key === "Enter" || press.key === " ") current.click();
    else return;
    press.preventDefault();
    press.stopPropagation();
  };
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

  /** @param {Column<Row>} column @param {number} index */
  function heading({ title, show }, index) {
    const onclick = () => {
      keep.sign = keep.title === title ? -(keep.sign ?? 1) : show ? -1 : 1;
      keep.title = title;
      render();
      // The old heading had the focus, and is gone.
      made.rows[0].cells[index].querySelector("button")?.focus();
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
    const properties = pick && { tabIndex: -1, onclick: () => pick(row) };
    return element("tr", { className, ...properties }, ...cells);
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
      made.tBodies[0].rows[shown / 5].focus();
    };
    const more = element("button", { onclick }, `${counted(rows.length - shown, "more row")}…`);
    const footer = element("tr", {}, element("td", { colSpan: columns.length }, more));
    const body = element("tbody", {}, ...sorted().slice(0, shown).map(line));
    if (pick) followKeys(body);
    fill(made, [
      element("thead", {}, element("tr", {}, ...columns.map(heading))),
      body,
      rows.length > shown && element("tfoot", {}, footer),
    ]);
  }

  render();
  firstLayout.observe(made);
  return made;
}
