// What the selection leads to: the other ends of its arrows, and its tree.

import { button, element } from "#common/dom.js";
import { count, counted } from "#common/format.js";
import { arrowsAt, isSameItem } from "#report/arrows.js";
import { section } from "#report/drawer.js";
import { entries, laneTracks } from "#report/layout.js";
import { reveal } from "#report/navigate.js";
import { lengthOf } from "#report/report.js";
import { state, toggle } from "#report/state.js";

/** @import { Arrow, End } from "#report/arrows.js" */
/** @import { Item } from "#report/state.js" */

/** The most arrows of one kind that a panel lists. */
const MOST_LISTED = 12;

/** @param {string} text @param {() => void} onclick */
export function link(text, onclick) {
  return element("button", { className: "link", onclick }, text);
}

/** @param {Item} item */
function linkTo({ track, index }) {
  return link(entries[track].track().describe(index).title, () => reveal({ track, index }));
}

/** @param {string} words @param {End} end @param {Item} item */
function endOnThread(words, end, item, after = "") {
  const thread = entries[end.track].track().name;
  const place = end.index >= 0 && !isSameItem(end, item) && [linkTo(end), " "];
  const rest = element("span", "faint", `on ${thread}${after}`);
  return element("p", {}, `${words}: `, ...(place || []), rest);
}

/** @param {Arrow} arrow @param {Item} item */
function describeHandOver({ from, to, span }, item) {
  const later = `, ${lengthOf(Math.max(0, to.time - from.time), entries[to.track].group)} later`;
  const { start, end } = to.index < 0 ? {} : entries[to.track].track().describe(to.index);
  return element(
    "div",
    "hand-over",
    endOnThread("Submitted", from, item),
    endOnThread(start === to.time && start !== end ? "Ran" : "Ended", to, item, later),
    span && !isSameItem(span, item) && element("p", {}, "Span: ", linkTo(span)),
  );
}

/** @param {Arrow[]} arrows @param {(arrow: Arrow) => HTMLElement} line */
function listed(arrows, line) {
  const rest = arrows.length - MOST_LISTED;
  const more = rest > 0 && element("p", "faint", `and ${count(rest)} more`);
  return [...arrows.slice(0, MOST_LISTED).map(line), more];
}

/** @param {Item} item */
export function handOverSection(item) {
  const { handOvers } = arrowsAt(item);
  const lines = listed(handOvers, (arrow) => describeHandOver(arrow, item));
  return handOvers.length > 0 && section("Between threads", ...lines);
}

/** @param {Item | null} item */
function treeOf(item) {
  const track = laneTracks.find((it) => it.id === item?.track)?.track;
  return item && track?.trees ? { track, trees: track.trees, index: item.index } : undefined;
}

/** Returns whether it is in a tree. @param {Item | null} item */
export function pinTree(item) {
  const tree = treeOf(item);
  if (tree) toggle("pinned", tree.track.treeKey(tree.index));
  return tree !== undefined;
}

/** Folds or unfolds the tree of an item, or without one every tree. @param {Item | null} item */
export function foldTrees(item) {
  const tree = treeOf(item);
  if (tree?.trees.countBelowRoot(tree.index)) toggle("flipped", tree.track.treeKey(tree.index));
  else for (const { track } of laneTracks) if (track.trees?.hasChildren) track.foldAll();
}

/** @param {Item} item */
export function treeSection(item) {
  const tree = treeOf(item);
  if (!tree) return undefined;
  const { track, trees, index } = tree;
  const { parent, children } = arrowsAt(item);
  const below = trees.countBelowRoot(index);
  const isPinned = state.pinned.includes(track.treeKey(index));
  const pin = button(isPinned ? "Unpin" : "Pin", "Dim all other trees (P)", () => pinTree(item));
  const verb = track.isTreeFolded(index) ? "Unfold" : "Fold";
  const fold = button(`${verb} ${counted(below, trees.childNoun)}`, `${verb} (C)`, () =>
    foldTrees(item),
  );
  return section(
    below > 0 ? "Its tree" : `Its ${trees.noun}`,
    element("div", "controls", pin, below > 0 && fold),
    ...listed(parent, ({ from }) => element("p", {}, "Parent: ", linkTo(from))),
    ...listed(children, ({ to }) => element("p", {}, "Child: ", linkTo(to))),
  );
}

/** Selects what an arrow from the selection points at, or for -1 where one to it starts. @param {1 | -1} way */
export function followArrow(way) {
  const { picked } = state;
  if (!picked) return;
  const { handOvers, parent, children } = arrowsAt(picked);
  const own = children.filter(({ from }) => isSameItem(from, picked));
  const ends =
    way > 0
      ? [...handOvers, ...own, ...children].map((it) => it.to)
      : [...handOvers, ...parent].map((it) => it.from);
  const end = ends.find((it) => it.index >= 0 && !isSameItem(it, picked));
  if (end) reveal({ track: end.track, index: end.index });
}
