// The line under the toolbar: how the run is, and how much detail the view has.

import { button, element, fill } from "#common/dom.js";
import { count, shellCommand } from "#common/format.js";
import { show } from "#report/navigate.js";
import { hasTimeline, report } from "#report/report.js";
import { state, WHOLE } from "#report/state.js";

/** @import { Status } from "#report/live/server.js" */

/** From the whole run, *Latest* shows no more than this part of it, and no more than this time. */
const [LATEST_PART, LATEST_NS] = [0.25, 5e9];
/** The part of the view that it leaves after the end. */
const AHEAD = 0.005;

function showLatest() {
  const length = state.view.to - state.view.from;
  const shown = state.view === WHOLE ? Math.min(length * LATEST_PART, LATEST_NS) : length;
  const to = report.timeline.end + AHEAD * shown;
  setPaused(false);
  show(to - shown, to);
}

const pauser = button("Pause", "Keep the page as it is. The program goes on", () =>
  setPaused(!isPaused()),
);
const latest = button("Latest", "Show the end of the run, and move with it", showLatest);
const condition = element("span", { className: "condition", role: "status" });
const detail = element("span", "detail faint");
export const bar = element("div", "toolbar live", pauser, hasTimeline && latest, condition, detail);
pauser.ariaPressed = "false";
pauser.hidden = latest.hidden = !report.served?.isGrowing;

export function isPaused() {
  return pauser.ariaPressed === "true";
}

/** @param {boolean} paused */
function setPaused(paused) {
  pauser.ariaPressed = String(paused);
  pauser.textContent = paused ? "Resume" : "Pause";
}

/** @param {Status} status @returns {[tone: string, word: string, more: string]} */
function describe({ run, processes, alive, dead, isBehind, isReading, isRemoved }) {
  if (run !== report.served?.run) return ["warning", "Replaced", "Resume to see the new run."];
  if (isRemoved) return ["warning", "Removed", "Its files are gone. The page keeps what was read."];
  const behind = isBehind ? "It has written more than has been read yet. " : "";
  const reading = isReading ? "Reading all of it for the full report… " : "";
  const folder = dead[0]?.replace(/[^/]*$/, "") || ".";
  const recover = shellCommand(["scopestats", "recover", dead.length === 1 ? dead[0] : folder]);
  const left =
    dead.length > 0
      ? `Its last records may still be in its ring file. To add them, run: ${recover}`
      : "";
  if (dead.length > 0) {
    const word = processes > 1 ? `${count(dead.length)} of ${count(processes)} died` : "Died";
    return ["bad", alive > 0 ? `Running, but ${word}` : word, behind + reading + left];
  }
  if (alive === 0) return ["faint", "Ended", reading];
  return [
    "good",
    alive < processes ? `${count(alive)} of ${count(processes)} running` : "Running",
    behind,
  ];
}

let said = "";

/** @param {Status | string} status Or why there is none. */
export function sayStatus(status) {
  const isText = typeof status === "string";
  const [tone, word, more] = isText ? ["bad", "Not updated", status] : describe(status);
  const problems = isText ? "" : status.problems.join(". ");
  if (!isText) {
    pauser.hidden = status.alive === 0 && !isPaused();
    latest.hidden = status.alive === 0;
  }
  // A selection in the command must last until it is copied.
  if (said === word + more + problems) return;
  said = word + more + problems;
  fill(condition, [
    element("b", tone, word),
    " ",
    more,
    problems && element("span", "warning", ` ${problems}.`),
  ]);
}

/** @param {string} text @param {string} merged What is merged, if anything is. */
export function sayDetail(text, merged) {
  if (detail.textContent !== text) detail.textContent = text;
  detail.title = merged && `Here ${merged}. No peak is lost.`;
}
