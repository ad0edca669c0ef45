// Where a run stopped, and what each figure of a report is of. The command's text must agree.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { open, printed, saved, written } from "./browser.js";
import {
  hashOf,
  pixelAt,
  scope,
  spot,
  textOf,
  tooltipAt,
  trace,
  viewOf,
  whole,
} from "./timeline.js";

const MS = 1e6;
const HEAP = { resources: [{ name: "heap", kind: "ring", unit: "bytes" }], heap_max: [1000] };
const DIED = { ...HEAP, complete: false };
const SIMPLER = fileURLToPath(new URL("../../../shared/data/simpler/", import.meta.url));

/** @param {number} head */
const heap = (head, tail = 0) => ({ heap_start: tail, heap_end: head });
/** @param {string} name @param {number} tid @param {number} ts @param {object} [more] */
const begin = (name, tid, ts, more) => ({ phase: "begin", name, depth: 0, tid, ts, ...more });

/** A submitter fills the heap and blocks, and later a worker goes idle. @param {object} [sampled] What the worker passes. */
function blocked(sampled) {
  return [
    begin("wait_for_work", 2, 21 * MS, sampled),
    begin("submit", 1, 0, heap(0)),
    { phase: "task", name: "submit", task_id: 9, depth: 0, ts: MS, ...heap(1000) },
  ];
}

test("a dead run names the thread that holds the full resource, and then the others", async (t) => {
  const run = saved(trace(blocked(heap(1000)), DIED));
  assert.match(
    printed("summary", run),
    /inside submit .*holds heap, which is 100% full\n.*wait_for/,
  );
  const unsampled = saved(trace(blocked(), DIED));
  assert.match(printed("summary", unsampled), /inside submit .*\n.*inside wait_for_work/);
  const page = await open(t, written("report", run));
  assert.match(
    await textOf(page, ".card.stop"),
    /^Stopped inside 2 open submit .* holds heap, .* Also: thread 2 in wait_for_work/,
  );
  await page.click(".card.stop");
  assert.match(await textOf(page, ".panel"), /^submit /);
});

test("the thread that reported the fatal comes first, and a click shows what led up to it", async (t) => {
  const run = saved(trace(blocked(), { ...HEAP, fatal: true, _fatal_tid: 2 }));
  assert.match(printed("summary", run), /wait_for_work .*reported the fatal error\n.*submit/);
  const page = await open(t, written("report", run));
  await page.click(".card.stop");
  assert.match(await textOf(page, ".panel"), /^wait_for_work /);
  const [from, to] = await viewOf(page);
  assert(to - from > MS / 2, `${to - from} ns are in view`);
  await page.click(".card.health");
  assert.match(await textOf(page, ".panel"), /ended with a fatal error/);
  assert.doesNotMatch(await textOf(page, "main"), /complete|unmarked/);
});

test("a dead run comes first, with its resources as they were at the stop", async (t) => {
  const resources = [{ name: "window", kind: "ring", unit: "slots", rules: { reserved: 1 } }];
  const used = (/** @type {number} */ head, tail = 0) => ({ window_start: tail, window_end: head });
  const early = scope("early", 0, 1000, used(7));
  const last = [
    begin("late", 1, 2000, used(7, 7)),
    { phase: "task", name: "late", task_id: 4, depth: 0, ts: 3000, ...used(14, 7) },
  ];
  const meta = { resources, window_max: [8] };
  const well = saved(trace(early, { ...meta, rank: 0 }));
  const dead = saved(trace([...early, ...last], { ...meta, rank: 1, fatal: true }));
  assert.match(printed("summary", well, dead), /window +0 +7 +8 +full +1 reserved\n/);

  const page = await open(t, written("report", well, dead));
  assert.equal(await page.locator(".card.peak").count(), 0);
  assert.equal(
    await textOf(page, ".card.level"),
    "window ring 0 full 7 of 8 slots, 1 reserved rank 1: at the stop",
  );
  assert.match(await textOf(page, ".names"), /rank 1 .*7 of 8 slots \(full\).* rank 0/);
  await page.click(".card.level");
  assert.match(await textOf(page, ".panel"), /task 4 scope late /);
  await page.click(".card.health");
  assert.match(await textOf(page, ".panel"), /^rank 1 .* rank 0 /);
});

test("a level that came back to what its scope began with is still that of the stop", async (t) => {
  const task = { phase: "task", name: "submit", task_id: 1, depth: 0, ts: MS, ...heap(900, 300) };
  const run = saved(trace([begin("submit", 1, 0, heap(600)), task], DIED));
  assert.doesNotMatch(printed("summary", run), /as when the scope began/);
  const cards = await textOf(await open(t, written("report", run)), ".answers");
  assert.match(cards, /600 B of 1,?000 B at the stop/);
  assert.doesNotMatch(cards, /not measured/);
});

test("a scope that deadlocked before any sample gets no cards at 0%", async (t) => {
  if (!existsSync(SIMPLER)) return t.skip(`${SIMPLER} is absent`);
  const page = await open(t, written("report", `${SIMPLER}pa_win4_fatal.jsonl`));
  const cards = await textOf(page, ".answers");
  assert.match(cards, /Ring 2 not measured Free when that scope began: task_window 3, /);
  assert.doesNotMatch(cards, /0%/);
  await page.click(".card.health");
  assert.match(await textOf(page, ".panel"), /\(top level\)/);
  assert.doesNotMatch(await textOf(page, "main"), /\(unknown\)|cut_short/);
});

test("a part says so, and lists what it draws and does not count", async (t) => {
  const inner = [1, 4].flatMap((at) => scope("request", at * MS, (at + 1) * MS, { tid: 2 }));
  const run = saved(trace([...scope("request", 0, 47 * MS), ...inner]));
  const part = ["--from", "0.5ms", "--to", "3ms"];
  assert.match(
    printed("summary", run, ...part),
    /the whole run: .*part from 500 µs to 3 ms.*Not counted.*request \(a.c:1\) +1 +47.0 ms/s,
  );
  const page = await open(t, written("report", run, ...part));
  assert.match(await page.title(), /from 500 µs to 3 ms/);
  assert.match(await textOf(page, ".notes"), /^This is the part from 500 µs to 3 ms\. /);
  assert.match(await textOf(page, ".answers"), /the whole run: 6 records.* once in this part/);
  assert.match(
    await textOf(page, ".panel"),
    /^Not counted.* request a.c:1 1 47.0 ms Scopes that ended in this part .* request a.c:1 1 1.00 ms/i,
  );
  await page.getByRole("tab", { name: "Flame graph" }).click();
  await page.getByLabel("all scopes: 3.50 ms, 100%").waitFor();
});

test("a range counts recursion once, has self times, and keeps its rows' scopes within it", async (t) => {
  const leaf = scope("leaf", 4000, 5000, { depth: 2 });
  const records = [
    ...scope("walk", 0, 9001, {}, ...scope("walk", 3000, 6000, { depth: 1 }, ...leaf)),
    ...scope("leaf", 9500, 20000),
  ];
  const hash = "#view=1000,8000&range=2001,7001&panel=Range";
  const page = await open(t, written("report", saved(trace(records))), { hash });
  assert.match(
    await textOf(page, ".panel"),
    /walk a.c:1 2 5.00 µs 100% 4.00 µs 5.00 µs leaf a.c:1 1 1.00 µs 20% 1.00 µs 1.00 µs/,
  );
  await page.getByRole("cell", { name: "leaf" }).click();
  assert.deepEqual(await viewOf(page), [1000, 8000]);
  await page.getByRole("tab", { name: "Selection" }).click();
  assert.match(await textOf(page, ".panel"), /^leaf duration 1.00 µs .* Highlight|highlighting/);
});

test("a resource's track ends at its last sample", async (t) => {
  const run = saved(trace([...scope("a", 0, 3000, heap(900)), ...scope("b", 4000, 10000)], HEAP));
  const page = await open(t, written("report", run), { hash: "#range=8000,9000&panel=Range" });
  const at = (/** @type {number} */ time) => spot(page, whole(0, 10000), "heap ring 0", time, 1.5);
  assert.notEqual(await pixelAt(page, await at(1700)), "255,255,255");
  assert.equal(await pixelAt(page, await at(7300)), "255,255,255");
  assert.match(await tooltipAt(page, await at(1700)), /in use 900 B/);
  assert.equal(await tooltipAt(page, await at(7300)), "");
  assert.doesNotMatch(await textOf(page, ".panel"), /heap/);
});

test("the keys reach the longest match and a table's rows, and Esc ends a search", async (t) => {
  const named = { site: "<root>:0" };
  const records = [
    ...scope("step", 0, 100, named),
    ...scope("step", 200, 900, named),
    ...scope("steps", 1000, 1400, named),
    { phase: "task", task_id: 1, depth: 0, ts: 1500, slots: 1, ...named },
  ];
  const resources = [{ name: "slots", kind: "level", unit: "slots" }];
  const run = saved(trace(records, { resources }));
  assert.doesNotMatch(printed("summary", run, "--view", "tree"), /<root>/);
  const page = await open(t, written("report", run));
  assert.match(await textOf(page, ".card.peak"), /peak 1 slot, task 1 \(top level\)/);

  await page.getByLabel("Search").fill("step");
  await page.getByRole("button", { name: "Longest" }).click();
  assert.equal(await textOf(page, "output"), "2 of 3");
  await page.getByLabel("Search").press("Escape");
  assert.equal((await hashOf(page)).get("q"), null);

  await page.getByRole("button", { name: "max", exact: true }).focus();
  for (const key of ["Tab", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  assert.match(await textOf(page, "tr.picked:focus"), /^steps 1 /);
  for (const key of ["Home", "Enter"]) await page.keyboard.press(key);
  assert.equal(await textOf(page, "output"), "2 of 2");
  assert.doesNotMatch(await textOf(page, "main"), /<root>/);
});

/** Of the resources `pool` and `queue`. @param {object} rules @param {object[]} calls */
function poolTrace(rules, calls) {
  const resources = ["pool", "queue"].map((name) => ({ name, kind: "pool", unit: "bytes", rules }));
  const records = calls.map((call, at) => ({
    _resource: "pool",
    _seq: at,
    ts: 1000 * at,
    ...call,
  }));
  const meta = { scopestats: 2, total: calls.length, resources, pool_max: [4000], queue_max: [9] };
  return saved(trace(records, meta));
}

test("the card of advice repeats that another resource held the program back", async (t) => {
  const run = poolTrace({ allocator: "slots" }, [
    { phase: "alloc", _block: 1, _size: 64 },
    { phase: "free", _block: 1 },
    { phase: "alloc", _resource: "queue", _seq: 0, _block: 1, _size: 9 },
    { phase: "waited", _resource: "queue", _seq: 1, _size: 1, _waited_ns: 10 },
  ]);
  const [warning] = /holds only while [^;\n]*/.exec(printed("capacity", run)) ?? [];
  const page = await open(t, written("report", run));
  assert(warning && (await textOf(page, ".card div.warning")).includes(warning));
  assert.match(await textOf(page, ".card .unadvised"), /^queue, ring 0: no safe size.* least \d+$/);
});

test("the overview of a run without scopes shows its pools", async (t) => {
  const calls = [1, 2, 3].map((_block) => ({ phase: "alloc", _block, _size: 64 }));
  const page = await open(t, written("report", poolTrace({}, calls)));
  /** @param {HTMLCanvasElement} canvas */
  const countColours = (canvas) => {
    const column = canvas.getContext("2d")?.getImageData(canvas.width / 4, 0, 1, canvas.height);
    return new Set(new Uint32Array(column?.data.buffer ?? new ArrayBuffer(0))).size;
  };
  assert.equal(await page.locator(".overview canvas").evaluate(countColours), 2);
});

test("the strip of sizes is grey above the sizes that were searched, and has a legend", async (t) => {
  const calls = [900, 30, 20].map((_size, _block) => ({ phase: "alloc", _block, _size }));
  const run = poolTrace({ allocator: "buddy", reserved: 8 }, calls);
  const checked = JSON.parse(printed("capacity", run, "--json")).resources[0].checked_to;
  assert(checked < 4000);
  const page = await open(t, written("report", run), { hash: "#panel=Capacity" });
  assert.match(await textOf(page, ".panel"), /^Advice .* fits fails unknown /i);
  const canvas = page.locator(".panel canvas").first();
  /** The strip's colours from the left. */
  const tones = await canvas.evaluate((/** @type {HTMLCanvasElement} */ it) => {
    const row = it.getContext("2d")?.getImageData(0, 24 * devicePixelRatio, it.width, 1).data ?? [];
    const hex = (/** @type {number} */ x) =>
      `#${[0, 1, 2].map((at) => row[4 * x + at].toString(16).padStart(2, "0")).join("")}`;
    const named = (/** @type {string} */ colour) =>
      ["bad", "good", "rule"].find(
        (name) => getComputedStyle(it).getPropertyValue(`--${name}`) === colour,
      );
    return Array.from({ length: it.width }, (_, x) => named(hex(x))).filter(Boolean);
  });
  // The one size that is known to fit lies under the mark of the advice.
  assert.deepEqual([...new Set(tones)], ["bad", "rule"]);
  await canvas.hover({ position: { x: ((await canvas.boundingBox())?.width ?? 0) - 10, y: 24 } });
  assert.match(await textOf(page, ".tooltip"), /bytes: unknown It was not searched/);
});
