// The page leaves out the columns that others imply. What it works out must be what the trace had.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, saved, written } from "./browser.js";
import { trace } from "./timeline.js";

/**
 * Three threads of nested scopes and tasks, with many equal times.
 * @param {number} sampled The share of the scopes and tasks that have values.
 * @param {(depth: number, line: number) => number} ringOf
 */
function workload(sampled, ringOf) {
  let seed = 1;
  const below = (/** @type {number} */ limit) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  /** @type {object[]} */
  const records = [];
  /** @type {Record<"slices" | "readings" | "exits", string[]>} */
  const truth = { slices: [], readings: [], exits: [] };
  for (const tid of [1, 2, 3]) {
    let [ts, head] = [0, 100];
    /** @param {number} depth */
    const scope = (depth) => {
      const line = below(4);
      const [site, ring, hasValues] = [
        `a.c:${line}`,
        ringOf(depth, line),
        below(100) < 100 * sampled,
      ];
      /** @param {string} phase @param {string} task */
      const write = (phase, task = "") => {
        [ts, head] = [ts + below(3), head + below(5)];
        const tail = head - below(90);
        const values = hasValues && { heap_start: tail, heap_end: head };
        records.push({ phase, site, depth, ring, tid, ts, task_id: Number(task), ...values });
        if (hasValues) truth.readings.push([ring, ts, head - tail, phase, task, site, tid].join());
        return { ts, tail, head };
      };
      const begin = write("begin");
      for (let steps = below(4); steps > 0; steps--) {
        if (depth < 3 && below(2)) scope(depth + 1);
        else truth.slices.push([tid, write("task", String(records.length)).ts, 0, site].join());
      }
      const end = write("end");
      truth.slices.push([tid, begin.ts, end.ts - begin.ts, site].join());
      const figures = [end.head - begin.tail, end.head - end.tail, end.head - begin.head];
      if (hasValues) truth.exits.push([ring, end.ts, ...figures].join());
    };
    for (let count = 0; count < 40; count++) scope(0);
  }
  return { records, truth };
}

/** Runs in the page. */
async function decoded() {
  const modules = ["#report/report.js", "#report/tracks/samples.js"].map((name) => import(name));
  const [{ groups, sites }, { figuresAt, recordOf }] = await Promise.all(modules);
  const [group] = groups;
  /** @type {Record<string, string[]>} */
  const found = { slices: [], readings: [], exits: [] };
  for (const track of group.tracks) {
    if (track.kind === "lanes") {
      for (const [index, start] of track.start.entries()) {
        const { site } = sites[track.site[index]];
        found.slices.push([track.tid, start, track.longest[index], site].join());
      }
    }
    if (track.kind !== "gauge") continue;
    for (const [index, sample] of track.sample.entries()) {
      const { phase, task, site, tid } = recordOf(group, sample);
      const [time, level] = [group.samples.time[sample], track.level[index]];
      found.readings.push([track.ring, time, level, phase, task, site.site, tid].join());
    }
    for (const [exit, sample] of track.exits.sample.entries())
      found.exits.push(
        [track.ring, group.samples.time[sample], ...figuresAt(track, group, exit)].join(),
      );
  }
  const isShared = group.lone.phase.length < group.samples.time.length;
  const isBySite = group.tracks.some((/** @type {any} */ it) => it.chosen?.sites);
  return { found, isShared, isBySite };
}

test("every slice, reading and figure of a scope comes back, however it was packed", async (t) => {
  const resources = [{ name: "heap", kind: "ring" }];
  /** @type {[ReturnType<typeof workload>, object][]} */
  const cases = [
    [workload(1, (_, line) => line % 2), { isShared: true, isBySite: true }],
    [workload(0.5, (depth) => depth), { isShared: true, isBySite: false }],
    [workload(0.05, () => 0), { isShared: false, isBySite: true }],
  ];
  for (const [{ records, truth }, packing] of cases) {
    const page = await open(t, written("report", saved(trace(records, { resources }))));
    const { found, ...how } = await page.evaluate(decoded);
    assert.deepEqual(how, packing);
    for (const [kind, lines] of Object.entries(truth))
      assert.deepEqual(found[kind].toSorted(), lines.toSorted(), kind);
  }
});
