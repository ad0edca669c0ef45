// The trees in a track of lanes. A node is a span, or a conversation with a slice for each turn.

import { idAt } from "#common/data.js";
import { lazy } from "#report/columns.js";
import { report } from "#report/report.js";

/** @import { Column, Lanes } from "#report/types.js" */

/** Returns a function that lists where a column has a key. @param {Column} keys @param {number} size They are all less. */
function indexBy(keys, size) {
  const [firsts, order] = [new Uint32Array(size + 2), new Uint32Array(keys.length)];
  for (let at = 0; at < keys.length; at++) firsts[keys[at] + 2]++;
  for (let key = 2; key < firsts.length; key++) firsts[key] += firsts[key - 1];
  for (let at = 0; at < keys.length; at++) order[firsts[keys[at] + 1]++] = at;
  return (/** @type {number} */ key) => order.subarray(firsts[key], firsts[key + 1]);
}

export class Trees {
  /** @param {Lanes} lanes @param {NonNullable<Lanes["trees"]>} columns */
  constructor(lanes, columns) {
    this.lanes = lanes;
    this.columns = columns;
    this.hasChildren = columns.hasChildren;
    /** What a node is called, and one that has a parent. */
    this.noun = lanes.strand === null ? "span" : "conversation";
    this.childNoun = lanes.strand === null ? "child span" : "sub-agent";
    this.byNode = lazy(() => indexBy(columns.node, columns.root.length));
    this.byParent = lazy(() => indexBy(columns.parent, columns.root.length));
    /** Each node's earliest slice, or -1. */
    this.firsts = lazy(() => {
      const [{ node }, { start }] = [columns, lanes];
      const firsts = new Int32Array(columns.root.length).fill(-1);
      for (let index = 0; index < node.length; index++) {
        if (!(start[firsts[node[index]]] <= start[index])) firsts[node[index]] = index;
      }
      return firsts;
    });
  }

  /** The root node of a slice's tree. @param {number} index */
  rootOf(index) {
    return this.columns.root[this.columns.node[index]];
  }

  /**
   * What a key calls a tree. On a served page its root has another number in each stretch, so there
   * it is the root's id, which the children of a missing root have too.
   * @param {number} root
   */
  nameOf(root) {
    const { id, details } = this.lanes;
    const parents = report.served && details.find((it) => it.name === "parent")?.ids;
    if (!parents) return String(root);
    const own = this.firsts()[root];
    const child = () => this.firsts()[this.byParent()(root).find((it) => it !== root) ?? root];
    return own >= 0 ? idAt(id, own) : idAt(parents, child());
  }

  /** The roots of the trees with these names. @param {string[]} names */
  rootsNamed(names) {
    const { root } = this.columns;
    if (names.length === 0) return new Set();
    return new Set(root.filter((it, node) => it === node && names.includes(this.nameOf(it))));
  }

  /** @param {number} index */
  isChild(index) {
    return this.rootOf(index) !== this.columns.node[index];
  }

  /** The earliest slice of a slice's node. @param {number} index */
  firstOf(index) {
    return this.firsts()[this.columns.node[index]];
  }

  /** The earliest slice of each child of a slice's node, in order of time. @param {number} index */
  childrenOf(index) {
    const own = this.columns.node[index];
    const children = [...this.byParent()(own)].filter((child) => child !== own);
    const { start } = this.lanes;
    return children
      .map((child) => this.firsts()[child])
      .filter((first) => first >= 0)
      .sort((one, other) => start[one] - start[other]);
  }

  /** The parent's latest slice at the start of a slice's node, or -1. @param {number} index */
  parentOf(index) {
    if (!this.isChild(index)) return -1;
    const { start } = this.lanes;
    const [parent, time] = [
      this.columns.parent[this.columns.node[index]],
      start[this.firstOf(index)],
    ];
    let latest = this.firsts()[parent];
    for (const turn of this.byNode()(parent)) {
      if (start[turn] <= time && start[turn] > start[latest]) latest = turn;
    }
    return latest;
  }

  /** How many nodes a slice's tree has below its root. @param {number} index */
  countBelowRoot(index) {
    const [root, firsts] = [this.rootOf(index), this.firsts()];
    /** @param {number} sum @param {number} own @param {number} node */
    const add = (sum, own, node) =>
      sum + Number(own === root && node !== root && firsts[node] >= 0);
    return this.columns.root.reduce(add, 0);
  }

  /** 1 for each slice that passes. @param {(index: number) => boolean} test */
  mask(test) {
    return new Uint8Array(this.columns.node.length).map((_, index) => Number(test(index)));
  }
}
