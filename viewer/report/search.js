// The search box, and stepping through what it finds in order of time.

import { button, element, oncePerFrame } from "#common/dom.js";
import { count } from "#common/format.js";
import { detail, laneTracks, showWholeTracks, tracksFor } from "#report/layout.js";
import { matchesIn, queryFor } from "#report/matches.js";
import { reveal } from "#report/navigate.js";
import { describeSite, sites } from "#report/report.js";
import { goToSlowest } from "#report/requests/timings.js";
import { state, update, WHOLE, watch } from "#report/state.js";

/** @import { Item, Stretch } from "#report/state.js" */
/** @import { Site } from "#report/types.js" */

/** Visits them by track and index. @param {(track: number, index: number, time: number, longest: number) => void} visit */
function eachMatch(visit) {
  for (const { id, track } of laneTracks) {
    const { lanes, group } = track;
    const matches = matchesIn(lanes) ?? [];
    for (let index = 0; index < matches.length; index++) {
      if (matches[index]) visit(id, index, group.offset + lanes.start[index], lanes.longest[index]);
    }
  }
}

/** The selected item, if it is a match. */
function current() {
  const { picked } = state;
  const { lanes, group } = laneTracks.find((it) => it.id === picked?.track)?.track ?? {};
  if (!picked || !lanes || !group || !matchesIn(lanes)?.[picked.index]) return undefined;
  return { ...picked, time: group.offset + lanes.start[picked.index] };
}

/** @typedef {Item & {time: number}} Match */

/** Positive if the match comes after `other`. @param {number} track @param {number} index @param {number} time @param {Match} other */
function compare(track, index, time, other) {
  return time - other.time || track - other.track || index - other.index;
}

/** The nearest match ahead, and the farthest behind. @param {1 | -1} direction @param {Match} from */
function around(direction, from) {
  /** @type {(Match | undefined)[]} */
  const best = [undefined, undefined];
  eachMatch((track, index, time) => {
    const side = direction * compare(track, index, time, from) > 0 ? 0 : 1;
    const known = best[side];
    if (!known || direction * compare(track, index, time, known) < 0)
      best[side] = { track, index, time };
  });
  return best;
}

/** Goes to the next match or, for -1, the previous one. It wraps around. @param {1 | -1} direction */
export function step(direction) {
  const at = (/** @type {number} */ time) => ({ time, track: -direction * Infinity, index: 0 });
  const [near, far] = /** @type {("from" | "to")[]} */ (
    direction === 1 ? ["from", "to"] : ["to", "from"]
  );
  let best = around(direction, current() ?? at(state.view[near]));
  if (detail && !best[0]) {
    const edge = at(detail[far]);
    showWholeTracks();
    best = around(direction, edge);
  }
  const found = best[0] ?? best[1];
  if (found) reveal({ track: found.track, index: found.index });
}

/** @param {Site} site */
export function isSought(site) {
  return state.query === queryFor(site);
}

/** Goes to the match that has the most time within a stretch. @param {Stretch} [within] */
export function goToLongest(within = WHOLE) {
  if (tracksFor(within) !== detail) showWholeTracks();
  let best = { track: -1, index: 0, inside: -1 };
  eachMatch((track, index, time, longest) => {
    const inside = Math.min(within.to, time + longest) - Math.max(within.from, time);
    if (inside >= 0 && inside > best.inside) best = { track, index, inside };
  });
  if (best.track >= 0) reveal({ track: best.track, index: best.index }, within);
}

/** Highlights a site's slices and goes to the longest, or undoes that. @param {Site} site @param {Stretch} [within] */
export function seek(site, within) {
  if (goToSlowest(site, within)) return;
  if (!sites.some((it) => describeSite(it) === describeSite(site))) return;
  update({ query: isSought(site) ? "" : queryFor(site) });
  goToLongest(within);
}

export const searchBox = element("input", {
  type: "search",
  placeholder: "Search names, tags, ids",
  ariaLabel: "Search",
  oninput: () => update({ query: searchBox.value }),
  onkeydown(key) {
    if (key.key === "Enter") step(key.shiftKey ? -1 : 1);
    if (key.key !== "Escape") return;
    update({ query: "" });
    searchBox.blur();
  },
});
const tally = element("output", "faint");
const longest = button("Longest", "Go to the longest match (M)", () => goToLongest());
longest.hidden = true;

export const searchControls = [
  tally,
  searchBox,
  button("‹", "Previous match (Shift+Enter)", () => step(-1)),
  button("›", "Next match (Enter)", () => step(1)),
  longest,
];

function recount() {
  const shown = current();
  let [all, place] = [0, 0];
  eachMatch((track, index, time) => {
    all++;
    if (shown && compare(track, index, time, shown) <= 0) place++;
  });
  const found = shown ? `${count(place)} of ${count(all)}` : `${count(all)} found`;
  const isMerged = !detail && laneTracks.some(({ track }) => track.group.merged.slices > 0);
  const scope = detail ? " near the view" : isMerged ? ", after merging" : "";
  tally.value = state.query.trim() && found + scope;
  tally.title = isMerged ? "A merged block counts once, under the name of its longest" : "";
}

watch(["query", "picked", "tracks"], oncePerFrame(recount));
watch(["query"], () => {
  if (searchBox.value !== state.query) searchBox.value = state.query;
  longest.hidden = !state.query.trim();
});
