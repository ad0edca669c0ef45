// What the page asks its server.

import { unpackData } from "#common/data.js";
import { ask } from "#common/live/connection.js";
import { complete } from "#report/moments.js";
import { learnSites, report, sites } from "#report/report.js";

/** @import { Stretch } from "#report/state.js" */
/** @import { Group, Report, Served } from "#report/types.js" */

/**
 * `watch.rs` describes it.
 * @typedef {Served & {processes: number, alive: number, dead: string[], isBehind: boolean, isReading: boolean, isRemoved: boolean, problems: string[]}} Status
 */
/** @typedef {Stretch & {groups: Group[]}} Fetched */
/** `tooLong` is by about how many times. @typedef {{tooLong?: number, isRemoved?: boolean, refusal?: string}} Unavailable */

/** @param {string} path @param {Record<string, string>} query */
async function answerTo(path, query = {}) {
  for await (const message of ask(path, () => query)) return message;
  throw new Error("the server gave no answer");
}

/** It is this question that makes the server read what is new. @returns {Promise<Status>} */
export async function fetchStatus() {
  return JSON.parse(new TextDecoder().decode(await answerTo("status")));
}

/** @returns {Promise<Report>} */
export async function fetchReport() {
  return unpackData(await answerTo("report"));
}

/** The server may add some time on both sides. @param {Stretch} view @returns {Promise<Fetched | Unavailable>} */
export async function fetchStretch(view) {
  const [from, to] = [Math.floor(view.from), Math.ceil(view.to)].map((it) =>
    String(Math.max(0, it)),
  );
  const known = sites.length;
  try {
    const query = { run: report.served?.run ?? "", from, to, sites: String(known) };
    const answer = await unpackData(await answerTo("stretch", query));
    if (!answer.timeline) return answer;
    learnSites(answer.timeline, known);
    answer.timeline.groups.forEach(complete);
    return { from: answer.from, to: answer.to, groups: answer.timeline.groups };
  } catch (error) {
    return { refusal: error instanceof Error ? error.message : String(error) };
  }
}
