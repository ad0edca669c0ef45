// What the timeline leaves out or has merged, and how to get it.

import { element, oncePerFrame } from "#common/dom.js";
import { shellCommand } from "#common/format.js";
import { groups, isUntimed, lengthOf, recordStep, report, runPrefix } from "#report/report.js";
import { state, WHOLE, watch } from "#report/state.js";

/** What is merged in some runs, in words, or "" if nothing is. @param {import("#report/types.js").Group[]} runs */
export function whatIsMerged(runs) {
  const slices = runs.reduce((most, it) => Math.max(most, it.merged.slices), 0);
  const curves = runs.reduce((most, it) => Math.max(most, it.merged.curves), 0);
  const parts = [
    slices > 0 && `whatever is shorter than ${lengthOf(slices)} is in blocks`,
    curves > 0 && `curves keep the highest, lowest and last value of each ${lengthOf(curves)}`,
  ];
  return parts.filter(Boolean).join("; ");
}

/** A served page fetches the detail itself, and says so in its own bar. */
const merged = report.served ? "" : whatIsMerged(groups);

/** The command that draws what is in view. The options count from each run's own start. */
function command() {
  const start = shellCommand(["scopestats", "report", ...report.arguments]);
  if (state.view === WHOLE) return `${start} --from … --to …`;
  const latest = groups.reduce((most, it) => Math.max(most, it.offset), 0);
  const [from, to] = [Math.max(0, state.view.from - latest), state.view.to];
  const isShort = to - from < 1e7;
  const [unit, size] = isUntimed ? ["", recordStep] : isShort ? ["us", 1e3] : ["ms", 1e6];
  return `${start} --from ${Math.floor(from / size)}${unit} --to ${Math.ceil(to / size)}${unit}`;
}

/** @param {HTMLElement} code */
function notesWith(code) {
  const own = groups.flatMap((group, run) =>
    group.notes.map(
      (note) => (groups.every((it) => it.notes.includes(note)) ? "" : runPrefix(run)) + note,
    ),
  );
  const lines = [...new Set(own)].map((note) => element("p", {}, note));
  if (report.part) lines.unshift(element("p", "warning", report.part.caveat));
  if (merged) {
    const text = `Merged to fit: ${merged}. No peak is lost. For this view in full: `;
    lines.push(element("p", "merged", text, code));
  }
  return element("div", { className: "notes", hidden: lines.length === 0 }, ...lines);
}

/** As they are now, for a picture. */
export function fixedNotes() {
  return notesWith(element("code", {}, command()));
}

/** They follow the view. */
export function liveNotes() {
  const code = element("code", {}, command());
  if (merged)
    watch(
      ["view"],
      oncePerFrame(() => code.replaceChildren(command())),
    );
  return notesWith(code);
}
