// The report, and the words for its sites and times. A served page may get a later report.

import { NO_PLACE, TOP_LEVEL } from "#common/constants.js";
import { data } from "#common/data.js";
import { count, counted, duration, instant } from "#common/format.js";
import { abbreviations } from "#common/text.js";
import { cached } from "#report/columns.js";
import { complete } from "#report/moments.js";

/** @import { Amounts, OpenScope, Report, Site } from "#report/types.js" */

/** @type {Report} */
export let report = data;
export let groups = report.timeline.groups;
/** On a served page each keeps its index, and the list only grows. @type {Site[]} */
export const sites = [];
export const recordStep = report.timeline.recordStep;

/**
 * Summary mode and empty runs give no timeline. Where no run has timestamps, the axis counts records.
 * @param {Report} report
 */
export function axisOf({ timeline }) {
  const drawn = timeline.groups.filter((group) => group.tracks.length > 0);
  const hasTimeline = drawn.length > 0;
  return { hasTimeline, isUntimed: hasTimeline && drawn.every((group) => group.untimed) };
}
export const { hasTimeline, isUntimed } = axisOf(report);

/** What marks a figure as that of the part that was asked for, and one as that of the whole run. */
export const OF_PART = report.part?.hasOwnFigures
  ? " in this part"
  : report.part
    ? " in the whole run"
    : "";
export const OF_WHOLE = report.part ? " of the whole run" : "";

/** Runs that are named by their paths differ at the end, so the folders that they share are dropped. */
function shortenTitles() {
  const paths = groups.map((group) => group.title.split("/"));
  const isShared = (/** @type {number} */ at) =>
    paths.every((it) => at + 1 < it.length && it[at] === paths[0][at]);
  let shared = 0;
  while (groups.length > 1 && isShared(shared)) shared++;
  for (const [run, group] of groups.entries()) group.title = paths[run].slice(shared).join("/");
}

/** Its sites follow the `first` that are known. @param {Report["timeline"]} timeline */
export function learnSites(timeline, first = 0) {
  for (const [index, site] of timeline.sites.entries()) sites[first + index] = site;
  for (const [name, forms] of timeline.abbreviations) abbreviations.set(name, forms);
}

/** It must have the same kind of axis as the first. @param {Report} next */
export function setReport(next) {
  [report, groups] = [next, next.timeline.groups];
  groups.forEach(complete);
  learnSites(report.timeline);
  shortenTitles();
}
setReport(report);

/** Makes the value once for each report. @template T @param {() => T} make */
export function perReport(make) {
  return cached(() => report, make);
}

/** @param {Site} site */
export function labelOf(site) {
  return site.name ?? (NO_PLACE.includes(site.site) ? TOP_LEVEL : site.site);
}

/** It tells two files with one basename apart. @param {Site} site */
export function placeOf({ site, file }) {
  if (NO_PLACE.includes(site)) return TOP_LEVEL;
  return file ? file + site.slice(site.lastIndexOf(":")) : site;
}

/** The place, where it adds to the label. @param {Site} site */
export function sourceOf(site) {
  return site.name === undefined || NO_PLACE.includes(site.site) ? undefined : placeOf(site);
}

/** @param {Site} site */
export function describeSite(site) {
  const source = sourceOf(site);
  return source ? `${site.name} (${source})` : (site.name ?? placeOf(site));
}

/** Outside any scope, a holder is a hook's line, and has the resource's name. @param {Site} site @param {string} resource */
export function holderName(site, resource) {
  return site.name === resource ? placeOf(site) : labelOf(site);
}

/** @param {Site} site @param {string} resource */
export function describeHolder(site, resource) {
  return site.name === resource ? placeOf(site) : describeSite(site);
}

/** @param {Amounts} amounts */
export function gaugeName({ resource, ring }) {
  return ring === null ? resource : `${resource} ring ${ring}`;
}

/** @param {number} time @param {{untimed: boolean}} [group] */
export function moment(time, group, step = Math.max(1, time / 1e6)) {
  if (group?.untimed ?? isUntimed) return `record ${count(Math.floor(time / recordStep))}`;
  return instant(time, step);
}

/** @param {number} length @param {{untimed: boolean}} [group] */
export function lengthOf(length, group) {
  if (group?.untimed ?? isUntimed) return counted(Math.round(length / recordStep), "record");
  return duration(length);
}

/** What to put before something of one run, if there are others. @param {number} [run] */
export function runPrefix(run = 0) {
  return groups.length > 1 ? `${groups[run].title}: ` : "";
}

/** Empty if the trace has no thread ids. @param {OpenScope} scope */
export function threadOf({ tid, thread }) {
  if (tid === undefined) return "";
  return thread === undefined ? `thread ${tid}` : `${thread} (${tid})`;
}

export function isRunning(run = 0) {
  return report.summary.status.runs[run].state === "running";
}

/** A run that has stopped shows only the time up to its last record. @param {OpenScope} scope */
export function timeOpen({ openNs, run }) {
  if (!openNs) return "an unknown time";
  return `${isRunning(run) ? "" : "at least "}${duration(openNs)}`;
}
