// The names beside the tracks. They wrap, and a track grows until its name is whole.

import { element } from "#common/dom.js";
import { flip, layout, makeRoom } from "#report/layout.js";

/** A track lower than this has room for its name alone. */
const LEAST_WITH_CAPTION = 50;
/** A strip's border, and a margin above it. */
const FOOT = 3;

/** Lets a line end between the parts of an identifier or a path. @param {string} name */
function breakable(name) {
  const parts = name.split(/(?<=_|::|[</])/);
  return parts.flatMap((part, index) => [index > 0 && element("wbr"), part]);
}

/** A click on it folds the strip. @param {import("#report/layout.js").Strip} strip */
function nameOf({ key, group, track, isFolded }) {
  const [name, ariaExpanded] = [track?.name ?? group.title, String(!isFolded)];
  const fold = element("button", { ariaExpanded, onclick: () => flip(key) }, ...breakable(name));
  fold.dataset.key = key;
  if (isFolded && track?.badge)
    fold.prepend(element("span", { className: "badge", ariaHidden: "true" }, track.badge));
  const caption = track && !isFolded && track.height >= LEAST_WITH_CAPTION ? track.caption() : [];
  return element("div", track ? "strip" : "strip heading", element("div", {}, fold, ...caption));
}

/** Returns each strip's name, and fits the layout to them. @param {HTMLElement} holder It is in the page. */
export function placeNames(holder) {
  const names = layout.strips.map(nameOf);
  // It keeps its height meanwhile, so that the timeline keeps its place.
  holder.style.height = `${holder.offsetHeight}px`;
  holder.replaceChildren(...names);
  makeRoom(names.map((name) => (name.firstElementChild?.clientHeight ?? 0) + FOOT));
  for (const [index, { height }] of layout.strips.entries()) {
    names[index].style.height = `${height}px`;
  }
  holder.style.height = "";
  return names;
}
