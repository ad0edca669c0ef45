// Which of a thread's scopes lies directly in which.

/** @import { Row } from "#report/tracks/slices.js" */
/** @import { Lanes } from "#report/types.js" */

/**
 * @typedef {object} Nesting By slice.
 * @property {Int32Array} parent The scope around it, or -1.
 * @property {Uint8Array} recurs 1 if it is within a scope of its own site, or is a block within a block.
 */

/** @type {WeakMap<Lanes, Nesting>} */
const known = new WeakMap();

/** @param {Lanes} lanes @param {Row[]} rows @returns {Nesting} */
function find({ start, length, site, count }, rows) {
  const size = rows.findLast((row) => row.role === "scopes")?.stop ?? 0;
  const [parent, recurs] = [new Int32Array(size), new Uint8Array(size)];
  const kindOf = (/** @type {number} */ index) => (count[index] > 1 ? 0 : site[index] + 1);
  // The sort is stable and the rows go inwards, so a scope comes before all that it holds.
  const order = Array.from(parent.keys()).sort((one, other) => start[one] - start[other]);
  const depth = new Int32Array(size);
  for (const [index, row] of rows.entries()) depth.fill(index, row.first, row.stop);
  /** The scopes around the one at hand, and how many of each kind they are. @type {number[][]} */
  const [open, ofKind] = [[], []];
  /** A block may reach past the scope in which it starts. @param {number} outer @param {number} index */
  const holds = (outer, index) =>
    depth[outer] < depth[index] &&
    start[index] + (count[index] > 1 ? 0 : length[index]) <= start[outer] + length[outer];
  for (const index of order) {
    for (let top = open.length - 1; top >= 0 && !holds(open[top], index); top--) {
      ofKind[kindOf(open[top])]--;
      open.pop();
    }
    const alike = ofKind[kindOf(index)] ?? 0;
    [parent[index], recurs[index]] = [open.at(-1) ?? -1, Number(alike > 0)];
    ofKind[kindOf(index)] = alike + 1;
    open.push(index);
  }
  return { parent, recurs };
}

/** @param {Lanes} lanes @param {Row[]} rows Those of scopes come first. */
export function nestingOf(lanes, rows) {
  const nesting = known.get(lanes) ?? find(lanes, rows);
  known.set(lanes, nesting);
  return nesting;
}
