// The report's capacity panel.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, printed, saved, written } from "./browser.js";
import { settled } from "./chromium.js";
import { textOf, trace as traceOf } from "./timeline.js";

/** @import { Page } from "playwright-core" */

const NAME = "<img src=x>";

/**
 * Four scopes in turn, which run in 15 and 16 KiB, deadlock in 17 and 18, and run from 19.
 * @param {{complete?: boolean, rules?: object, capacity?: number}} changes
 */
function trace({ complete = true, rules = { release: "scope" }, capacity = 1 << 20 } = {}) {
  const resources = [{ name: "heap", kind: "ring", unit: "bytes", rules }];
  /** @type {object[]} */
  const lines = [{ version: 6, scopestats: 1, complete, resources, heap_max: [capacity] }];
  let [tail, head, ts, task] = [0, 0, 0, 0];
  const record = (/** @type {string} */ phase) => {
    const [site, values] = ["a.c:1", { heap_start: tail, heap_end: head }];
    ts += 1000;
    lines.push({
      site,
      name: NAME,
      phase,
      task_id: task,
      depth: 0,
      ring: 0,
      tid: 1,
      ts,
      ...values,
    });
  };
  for (const blocks of [[9], [8], [7], [3, 9]]) {
    const start = head;
    record("begin");
    for (const kib of blocks) {
      [head, task] = [head + 1024 * kib, task + 1];
      record("task");
    }
    tail = start;
    record("end");
  }
  return saved(lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
}

/** The verdicts from left to right, each once, with the size at which it starts. @param {Page} page */
async function verdicts(page) {
  await settled(page);
  // A real pointer would take a frame for each of its hundreds of steps.
  return page.locator(".panel canvas").evaluate((canvas) => {
    const box = canvas.getBoundingClientRect();
    /** @type {[kib: number, verdict: string][]} */
    const found = [];
    for (let x = 40; x < box.width - 10; x += 6) {
      const place = { clientX: box.x + x, clientY: box.y + 10 };
      canvas.dispatchEvent(new PointerEvent("pointermove", place));
      const words = document.querySelector(".tooltip b")?.textContent ?? "";
      const [, size, verdict] = /(\d+) bytes: (\w+)/.exec(words) ?? [];
      if (found.at(-1)?.[1] !== verdict) found.push([Math.round(Number(size) / 1024), verdict]);
    }
    return found;
  });
}

test("the advice is on the first screen, and leads to the strip of sizes", async (t) => {
  const page = await open(t, written("report", trace()));
  await page.getByRole("button", { name: /heap=24K/ }).click();
  await settled(page);
  assert.match(
    await page.innerText(".panel"),
    /heap=24K\s+now 1M; needs 19K if the assumed rules hold, plus 25% headroom/,
  );
  assert.deepEqual(await verdicts(page), [
    [12, "deadlocks"],
    [15, "fits"],
    [17, "deadlocks"],
    [19, "fits"],
  ]);
  assert.match(await textOf(page, ".tooltip"), /\d\.\d\d× the time/);
});

test("the card of advice gives the cost in time as the command does", async (t) => {
  // Each block is released 8 scopes later, so a smaller heap stalls.
  const records = Array.from({ length: 120 }, (_, at) => {
    const [block, step] = [Math.floor(at / 3), at % 3];
    const [heap_start, heap_end] = [Math.max(0, block - 8), block + Math.min(1, step)].map(
      (it) => 1024 * it,
    );
    const phase = ["begin", "task", "end"][step];
    return { phase, depth: 0, task_id: block, ts: 1000 * at, heap_start, heap_end };
  });
  const resources = [{ name: "heap", kind: "ring", unit: "bytes", rules: { release: "scope" } }];
  const run = saved(traceOf(records, { resources, heap_max: [1 << 20] }));
  const [, cost] = / heap=.*(takes .* the time)/.exec(printed("capacity", run)) ?? [];
  const cards = await textOf(await open(t, written("report", run)), ".answers");
  assert(cost && cards.includes(cost), `${cost} is not in ${cards}`);
});

test("a run that was cut short has no size that is called safe", async (t) => {
  const page = await open(t, written("report", trace({ complete: false })));
  await page.getByRole("tab", { name: "Capacity" }).click();
  await settled(page);
  assert.match(await page.innerText(".panel"), /No advice.*did not finish/s);
  assert(!(await verdicts(page)).some(([, verdict]) => verdict === "fits"));
  await page.locator(".panel canvas").hover({ position: { x: 45, y: 10 } });
  assert((await textOf(page, ".tooltip")).includes(`Fullest in ${NAME} (a.c:1), task 5`));
});

test("a size that rests on an assumed release is offered, and not advised", async (t) => {
  const page = await open(t, written("report", trace({ rules: {} })));
  await page.getByRole("button", { name: /heap=30K/ }).click();
  await settled(page);
  assert.match(
    await page.innerText(".panel"),
    /needs at most 24K under any rule.*Conditional sizes.*heap at 24K\s+only if a scope's end/is,
  );
  assert.deepEqual((await verdicts(page)).at(-1), [24, "fits"]);
});

test("a ring that was full gets no advice", async (t) => {
  const full = trace({ rules: { allocator: "slots", release: "tail" }, capacity: 19 << 10 });
  const page = await open(t, written("report", full));
  await page.getByRole("tab", { name: "Capacity" }).click();
  await settled(page);
  assert.match(await page.innerText(".panel"), /No advice.*the ring was full/s);
  assert(!(await verdicts(page)).some(([, verdict]) => verdict === "fits"));
});

/** A size allocates the block with the next id, and `[id]` frees one. @param {object} rules @param {(number | number[])[]} calls */
function poolTrace(rules, calls, freeingThread = 1) {
  let blocks = 0;
  const records = calls.map((call, seq) => ({
    ...(Array.isArray(call)
      ? { phase: "free", _block: call[0], tid: freeingThread }
      : { phase: "alloc", _block: ++blocks, _size: call }),
    _resource: "pool",
    _seq: seq,
    ts: 1000 * seq,
  }));
  const resources = [{ name: "pool", kind: "pool", unit: "bytes", rules }];
  return saved(traceOf(records, { scopestats: 2, total: calls.length, resources, pool_max: [60] }));
}

/** @param {import("node:test").TestContext} t @param {string} run */
async function panelAndAnswer(t, run) {
  const page = await open(t, written("report", run), { hash: "#panel=Capacity" });
  return { page, answer: JSON.parse(printed("capacity", run, "--json")).resources[0] };
}

test("a pool's larger sizes that fail are written down", async (t) => {
  // More room at the top changes which free block fits best, and that can be for the worse.
  const run = poolTrace({ allocator: "best-fit" }, [9, 14, [1], 12, 6, [3], 14]);
  const { page, answer } = await panelAndAnswer(t, run);
  const [{ from }, { to }] = [answer.failing[0], answer.failing.at(-1)];
  assert(answer.minimum < from);
  assert.match(
    await textOf(page, ".panel"),
    new RegExp(`and still it fails: from below fails in ${from} ${to + 1} `),
  );
  assert.deepEqual(
    (await verdicts(page)).map(([, verdict]) => verdict),
    ["fails", "fits", "fails", "fits"],
  );
});

test("a queue's losses at each size are those that the command gives", async (t) => {
  const frees = Array.from({ length: 40 }, (_, id) => [id + 1]);
  const run = poolTrace(
    { allocator: "slots", full: "drop-new" },
    [...frees.map(() => 1), ...frees],
    2,
  );
  const { page, answer } = await panelAndAnswer(t, run);
  const full = answer.sizes.filter((/** @type {{lost: number}} */ it) => it.lost > 0);
  const rows = await page.locator(".panel tbody tr").allInnerTexts();
  assert(full.length > 1);
  assert.deepEqual(
    rows.map((row) => row.split("\t", 2).map(Number)),
    full.map((/** @type {{size: number, lost: number}} */ it) => [it.size, it.lost]),
  );
  assert.match(await textOf(page, ".panel"), /one run is only a sample/);
});

test("a pool shows its waste, and the allocation that a size fails at", async (t) => {
  const resources = [
    { name: "heap", kind: "pool", unit: "bytes", rules: { allocator: "best-fit" } },
  ];
  const calls = [[1, 4], [2, 2], [1], [3, 5], [4, 3], [2], [5, 5]].map(([_block, kib], _seq) => ({
    site: "a.c:1",
    phase: kib ? "alloc" : "free",
    _resource: "heap",
    _seq,
    _block,
    _size: kib && kib * 1024,
    ring: 0,
    tid: 1,
    ts: 1000 * _seq,
  }));
  const lines = [{ version: 6, scopestats: 2, complete: true, resources }, ...calls];
  const run = saved(lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  const page = await open(t, written("report", run));
  await page.getByRole("button", { name: /heap=20K/ }).click();
  await settled(page);
  assert.match(await page.innerText(".panel"), /best-fit.*1K in fragmentation/s);
  const found = (await verdicts(page)).slice(1);
  assert.deepEqual(found, [
    [14, "fits"],
    [15, "fails"],
    [16, "fits"],
  ]);
  await page.locator(".panel canvas").hover({ position: { x: 45, y: 10 } });
  assert.match(await textOf(page, ".tooltip"), /a\.c:1, allocation 5/);
});
