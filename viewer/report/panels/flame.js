// The call tree as a flame graph: that of all the runs, or of the selected range.

import { element } from "#common/dom.js";
import { flameGraph } from "#common/flame.js";
import { counted, duration } from "#common/format.js";
import { addPanel } from "#report/drawer.js";
import { tracksFor } from "#report/layout.js";
import { nestingOf } from "#report/nesting.js";
import { link } from "#report/related.js";
import {
  describeSite,
  labelOf,
  lengthOf,
  OF_PART,
  report,
  sites,
  sourceOf,
} from "#report/report.js";
import { state, update, WHOLE } from "#report/state.js";
import { paintOfLabel } from "#report/tracks/colours.js";
import { firstReaching } from "#report/tracks/slices.js";

/** @import { Frame } from "#common/flame.js" */
/** @import { Stretch } from "#report/state.js" */
/** @import { Site } from "#report/types.js" */
/** `own` is what was measured of it. @typedef {Frame & {outer?: Path, site?: Site, calls: number, own: number}} Path */

/** @param {Stretch} stretch */
function threadsFor(stretch) {
  const { laneTracks } = tracksFor(stretch);
  return laneTracks.map((it) => it.track).filter((it) => it.lanes.roles.includes("scopes"));
}

/** A part's totals count in full the scopes that end in it, which may be more time than it has. */
const part = threadsFor(WHOLE).length > 0 && report.part?.hasOwnFigures ? WHOLE : null;

/** A list that starts with the root, and has each path after the one around it. @returns {Path[]} */
function rootAlone() {
  return [{ id: 0, name: "all scopes", value: 0, paint: "rule", children: [], calls: 0, own: 0 }];
}

/** A hash of the path, so that the zoom outlasts a change of the range. @param {Path} outer @param {Site} [site] */
function idOf(outer, site) {
  let hash = outer.id + 1;
  for (const letter of site ? describeSite(site) : "-")
    hash = Math.imul(hash ^ (letter.codePointAt(0) ?? 0), 0x01000193);
  return hash >>> 0;
}

/** @param {Path[]} paths @param {Path} outer @param {Site} [site] None for merged scopes. */
function add(paths, outer, site) {
  const name = site ? labelOf(site) : "merged scopes";
  const paint = site ? paintOfLabel(name) : "rule";
  /** @type {Path} */
  const path = {
    id: idOf(outer, site),
    name,
    paint,
    value: 0,
    children: [],
    outer,
    site,
    calls: 0,
    own: 0,
  };
  paths.push(path);
  outer.children.push(path);
  return path;
}

/** Returns the root. @param {Path[]} paths @param {((time: number) => string) | undefined} showTime */
function summed(paths, showTime) {
  for (const path of paths.toReversed()) {
    const inside = path.value;
    // A scope that never ended has no time, but those inside it do.
    path.value = showTime ? Math.max(path.own, inside) : path.calls + inside;
    if (!path.outer) continue;
    path.outer.value += path.value;
    const facts = [
      path.site && sourceOf(path.site),
      path.calls > 0 ? counted(path.calls, "call") : "not ended",
      path.calls > 0 && showTime && `${showTime(path.value - inside)} self`,
    ];
    path.detail = facts.filter(Boolean).join(", ");
  }
  return paths[0];
}

function wholeTree() {
  const { callTree } = report;
  const paths = rootAlone();
  const stack = [paths[0]];
  for (const [index, depth] of callTree.depth.entries()) {
    const path = add(paths, stack[depth], callTree.sites[callTree.site[index]]);
    [path.calls, path.own] = [callTree.count[index], callTree.total[index]];
    stack[depth + 1] = path;
  }
  return summed(paths, callTree.isTimed ? duration : undefined);
}

/** Scopes are clipped to the range. @param {Stretch} range */
function treeWithin(range) {
  const paths = rootAlone();
  /** By the path around it, and then by site. @type {Map<Path, Map<number, Path>>} */
  const known = new Map();
  for (const { lanes, rows, group } of threadsFor(range)) {
    const { start, length, count, total, site } = lanes;
    const from = Math.max(group.start, range.from - group.offset);
    const to = Math.min(group.end, range.to - group.offset);
    const { parent } = nestingOf(lanes, rows);
    /** By slice. @type {Path[]} */
    const pathOf = new Array(parent.length);
    for (const row of rows.filter((it) => it.role === "scopes")) {
      for (
        let index = firstReaching(lanes, row, from);
        index < row.stop && start[index] <= to;
        index++
      ) {
        const inside = Math.min(to, start[index] + length[index]) - Math.max(from, start[index]);
        if (inside <= 0) continue;
        const outer = pathOf[parent[index]] ?? paths[0];
        const key = count[index] > 1 ? -1 : site[index];
        let path = known.get(outer)?.get(key);
        if (!path) {
          path = add(paths, outer, sites[key]);
          known.set(outer, (known.get(outer) ?? new Map()).set(key, path));
        }
        path.calls += count[index];
        path.own += (total[index] * inside) / length[index];
        pathOf[index] = path;
      }
    }
  }
  return summed(paths, lengthOf);
}

/** The frame that is zoomed to is in the link. */
const keep = {
  get zoom() {
    return state.frame;
  },
  set zoom(id) {
    update({ frame: Math.max(0, id ?? 0) });
  },
};

addPanel({
  name: "Flame graph",
  order: 2.5,
  isTall: true,
  follows: ["range", "tracks"],
  isEmpty: () => report.callTree.size === 0 && !part,
  render(width) {
    const { callTree } = report;
    const range = threadsFor(WHOLE).length > 0 ? state.range : null;
    const within = range ?? part;
    const root = within ? treeWithin(within) : wholeTree();
    const show = within
      ? lengthOf
      : callTree.isTimed
        ? duration
        : (/** @type {number} */ scopes) => counted(scopes, "scope");
    const measure = within || callTree.isTimed ? "the time in it" : "how many scopes ended in it";
    const what = `A frame's width is ${measure}, summed over all threads`;
    const words = range
      ? [`${what}, in the selected range. `, link("Show all", () => update({ range: null }))]
      : [`${what}${OF_PART && `,${OF_PART}`}.`];
    return [
      element("p", "faint lead-in", ...words),
      root.value > 0
        ? flameGraph(root, { width, show, keep })
        : element("p", {}, "No scope took any time."),
    ];
  },
});
