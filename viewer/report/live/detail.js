// Fetches the stretch in view in full, and draws it in place of the merged tracks.

import { oncePerFrame } from "#common/dom.js";
import { count } from "#common/format.js";
import { cached } from "#report/columns.js";
import { covers, detail, entryOf, listed, showTracks, wholeTracks } from "#report/layout.js";
import { sayDetail } from "#report/live/bar.js";
import { fetchStretch } from "#report/live/server.js";
import { whatIsMerged } from "#report/notes.js";
import { groups, hasTimeline, report } from "#report/report.js";
import { state, WHOLE, watch } from "#report/state.js";

/** @import { Detail, Entry } from "#report/layout.js" */
/** @import { Fetched, Unavailable } from "#report/live/server.js" */
/** @import { Stretch } from "#report/state.js" */
/** @import { Report } from "#report/types.js" */

/** So many stretches are kept, for a zoom back out. */
const MOST_KEPT = 3;
/** A moving view must rest this long, so that a turning wheel does not ask at every step. */
const REST_MS = 30;
/** A change that comes so long after the last one is no part of a movement. */
const JUMP_MS = 150;
/** A stretch has a fixed number of frames for its rates, so a view this much shorter asks again. */
const MOST_MAGNIFIED = 16;
/** While the run goes on, the scopes that were open in a stretch may end. */
const STALE_MS = 2000;

/** @typedef {Fetched & {of: Report, at: number, tracks: () => Detail}} Kept */

/** The latest first. @type {Kept[]} */
let kept = [];
/** The latest view that the server could not draw. @type {(Unavailable & {view: Stretch, of: Report}) | undefined} */
let refused;
let isFetching = false;
let timer = 0;
let movedAt = -Infinity;

const lengthOf = (/** @type {Stretch} */ { from, to }) => to - from;

/** A track with nothing in the stretch stays as it is. @param {Fetched} fetched @param {Entry} whole @param {number} id */
function detailed(fetched, whole, id) {
  const group = fetched.groups[whole.run];
  const data = group.tracks.find(
    (it) => it.kind === whole.data.kind && it.name === whole.data.name,
  );
  if (!data) return whole;
  group.title = whole.group.title;
  // Scales, colours and the figures under a name are those of the whole run.
  const [own, all] = [data, whole.data];
  if (own.kind === "lanes" && all.kind === "lanes") own.whole = all;
  if (own.kind === "pool" && all.kind === "pool") own.bands = all.bands;
  /** @type {(import("#report/types.js").ValueScale)[][]} */
  const scales = [];
  if (own.kind === "pool" && all.kind === "pool") scales.push([own, all]);
  if (own.kind === "gauge" && all.kind === "gauge") scales.push([own, all], [own.exits, all.exits]);
  for (const [scale, { peak, ceiling }] of scales)
    if (peak >= scale.peak) Object.assign(scale, { peak, ceiling });
  return entryOf({ run: whole.run, group, data }, id);
}

/** Whether a view of a report has anything to gain. @param {Report} of @param {Stretch} view */
export function wantsDetail(of, view) {
  return view !== WHOLE && whatIsMerged(of.timeline.groups) !== "";
}

/** Keeps an answer. @param {Fetched | Unavailable} answer @param {Report} of @param {Stretch} view */
export function keep(answer, of, view) {
  if (!("groups" in answer)) {
    refused = { ...answer, view, of };
    return;
  }
  // It lacks what the run has written since.
  const to = of.served?.isGrowing ? Math.min(answer.to, of.timeline.end) : answer.to;
  const tracks = cached(
    () => report,
    () => ({
      from: answer.from,
      to,
      ...listed(wholeTracks().entries.map((it, id) => detailed(answer, it, id))),
    }),
  );
  const others = kept.filter((it) => it.of === of || it.of === report);
  kept = [{ ...answer, to, of, at: performance.now(), tracks }, ...others].slice(0, MOST_KEPT);
}

/** The shortest that has the view, and the same runs in the same places. @param {Stretch} view */
function bestFor(view) {
  const fits = (/** @type {Kept} */ it) =>
    it.groups.length === groups.length &&
    it.groups.every(({ offset }, run) => offset === groups[run].offset) &&
    covers(it, view);
  const all = wantsDetail(report, view) ? kept.filter(fits) : [];
  return all.sort((one, other) => lengthOf(one) - lengthOf(other))[0];
}

/** @param {Stretch} view @returns {Detail | undefined} */
export function detailFor(view) {
  return bestFor(view)?.tracks();
}

/** @param {Kept | undefined} best */
function needsFetch(best) {
  const { view } = state;
  if (!wantsDetail(report, view) || (refused?.view === view && refused.of === report)) return false;
  if (!best) return true;
  const isStale = !report.served?.isGrowing || performance.now() - best.at > STALE_MS;
  const magnified = lengthOf(best) / lengthOf(view);
  const isCoarse = magnified > (whatIsMerged(best.groups) ? 4 : MOST_MAGNIFIED);
  return isCoarse || (best.of !== report && isStale);
}

/** @param {Kept | undefined} best @returns {[text: string, merged: string]} */
function words(best) {
  const merged = whatIsMerged(best?.groups ?? groups);
  if (!merged) return ["Full detail", ""];
  if (!best && needsFetch(best)) return ["Fetching the detail…", merged];
  const { tooLong, isRemoved, refusal } = refused?.view === state.view ? refused : {};
  if (refusal) return [`Merged, since ${refusal}`, merged];
  if (isRemoved) return ["Merged, since the cap on size has removed these records", merged];
  const more = tooLong ? ` about ${count(Math.ceil(tooLong))}× more` : "";
  return [`Merged. Zoom in${more} for full detail`, merged];
}

async function fetchView() {
  if (isFetching || !needsFetch(bestFor(state.view))) return;
  isFetching = true;
  const [of, { view }] = [report, state];
  keep(await fetchStretch(view), of, view);
  isFetching = false;
  // An answer that does not help must not be asked for again.
  if (view === state.view && needsFetch(bestFor(view))) refused = { view, of };
  choose();
}

function choose() {
  const best = bestFor(state.view);
  if (best?.tracks() !== detail) showTracks(best?.tracks());
  sayDetail(...words(best));
  clearTimeout(timer);
  if (needsFetch(best)) timer = setTimeout(fetchView, REST_MS);
}

export function followView() {
  if (!hasTimeline) return;
  watch(["view", "tracks"], oncePerFrame(choose));
  // The server then works while the merged tracks are drawn.
  watch(["view"], () => {
    if (performance.now() - movedAt > JUMP_MS) fetchView();
    movedAt = performance.now();
  });
  choose();
}
