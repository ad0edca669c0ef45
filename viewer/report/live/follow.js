// Keeps the page up with the run, unless it is paused.

import { pause } from "#common/live/connection.js";
import { pickedAnchor, showTracks, wholeTracks } from "#report/layout.js";
import { isPaused, sayStatus } from "#report/live/bar.js";
import { detailFor, keep, wantsDetail } from "#report/live/detail.js";
import { fetchReport, fetchStatus, fetchStretch } from "#report/live/server.js";
import { axisOf, hasTimeline, isUntimed, report, setReport } from "#report/report.js";
import { fitAxis, state, WHOLE, wholeOf } from "#report/state.js";

/** @import { Status } from "#report/live/server.js" */
/** @import { Stretch } from "#report/state.js" */
/** @import { Report } from "#report/types.js" */

/** From one question to the next, while the run goes on and after it. */
const [POLL_MS, IDLE_POLL_MS] = [150, 400];
/** While the server has more to read, it gets so many times as long for that as for reports. */
const CATCHING_UP = 5;

/** An element that is replaced while a button is down on it gets no click. */
let isPressed = false;
addEventListener("pointerdown", () => (isPressed = true), true);
for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"])
  addEventListener(
    type,
    ({ target }) => (isPressed &&= type === "blur" && target !== window),
    true,
  );

/** A view that has the run's end keeps it, and any other stays. @param {Report} next */
function viewIn(next) {
  const { view } = state;
  if (view === WHOLE || view.to < report.timeline.end) return view;
  const shift = Math.min(
    next.timeline.end - report.timeline.end,
    wholeOf(next.timeline).to - view.to,
  );
  return { from: view.from + shift, to: view.to + shift };
}

/** What tells each run and each track from the others, whichever are added. */
function identities() {
  const runs = report.summary.status.runs.map((it) => it.source);
  const tracks = wholeTracks().entries.map(
    ({ run, data }) => `${runs[run]} ${data.kind} ${data.name}`,
  );
  return { runs, tracks };
}

/** @param {Report} next @param {Stretch} view */
function show(next, view) {
  const [before, anchor, isWhole] = [identities(), pickedAnchor(), view === WHOLE];
  setReport(next);
  fitAxis();
  const after = identities();
  /** @param {"runs" | "tracks"} kind @param {number} index */
  const moved = (kind, index) => after[kind].indexOf(before[kind][index]);
  /** A key is a letter, the index of a run or a track, and perhaps a tree. @param {string[]} keys */
  const rekeyed = (keys) =>
    keys
      .map((key) =>
        key.replace(/\d+/, (it) => String(moved(key[0] === "g" ? "runs" : "tracks", +it))),
      )
      .filter((key) => key[1] !== "-");
  showTracks(isWhole ? undefined : detailFor(view), {
    reports: state.reports + 1,
    view: isWhole ? WHOLE : view,
    anchor: anchor && { ...anchor, track: moved("tracks", anchor.track) },
    pinned: rekeyed(state.pinned),
    flipped: rekeyed(state.flipped),
  });
}

/** The view and the selection of one run mean nothing in the next. */
function startAfresh() {
  const hash = new URLSearchParams(location.hash.slice(1));
  for (const key of ["view", "range", "pick"]) hash.delete(key);
  history.replaceState(null, "", `#${hash}`);
  location.reload();
}

/** Returns whether the page is being loaded again. */
async function takeReport() {
  const next = await fetchReport();
  const axis = axisOf(next);
  if (next.served?.run !== report.served?.run) return false;
  if (axis.hasTimeline !== hasTimeline || axis.isUntimed !== isUntimed) {
    location.reload();
    return true;
  }
  // The detail comes first, so that a view that moves with the run never shows the merged tracks.
  const [seen, view] = [state.view, viewIn(next)];
  if (view !== seen && wantsDetail(next, view)) keep(await fetchStretch(view), next, view);
  if (!isPaused() && !isPressed) show(next, seen === state.view ? view : viewIn(next));
  return false;
}

/** @param {Status} status */
function isNew({ version, isGrowing }) {
  return version !== report.served?.version || isGrowing !== report.served?.isGrowing;
}

export async function followRun() {
  for (let due = 0; ; ) {
    const began = performance.now();
    let wait = IDLE_POLL_MS;
    try {
      const status = await fetchStatus();
      const isDue = !status.isBehind || began > due;
      if (status.run && !isPaused()) {
        if (status.run !== report.served?.run) return startAfresh();
        if (isNew(status) && isDue && !isPressed) {
          const asked = performance.now();
          if (await takeReport()) return;
          due = asked + (1 + CATCHING_UP) * (performance.now() - asked);
        }
      }
      sayStatus(status);
      if (status.alive > 0 || status.isReading) wait = status.isBehind ? 0 : POLL_MS;
    } catch (error) {
      sayStatus(String(error instanceof Error ? error.message : error));
    }
    await pause(began + wait - performance.now());
  }
}
