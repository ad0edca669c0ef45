// Pools on the report, against what the command line says of the same runs.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, printed, saved, written } from "./browser.js";
import { settled } from "./chromium.js";
import { pixelAt, scope, spot, textOf, tooltipAt, trace, whole } from "./timeline.js";

/** @import { Page } from "playwright-core" */
/** @typedef {{site: string, name: string, count: number, size: number}} Holder */

const WHITE = "255,255,255";
const HEAP = {
  scopestats: 2,
  resources: [{ name: "heap", kind: "pool", unit: "bytes", rules: { allocator: "first-fit" } }],
  heap_max: [1000, 4000],
};

/** Numbers each instance's calls. @param {Record<string, any>[]} records */
function numbered(records) {
  const next = [0, 0];
  return records.map((it) => (it._resource ? { ...it, _seq: next[it.ring ?? 0]++ } : it));
}

/** @param {string} phase @param {number} ts @param {object} own */
function call(phase, ts, own) {
  return { phase, ts, _resource: "heap", name: "heap", site: "hook.c:9", ...own };
}

/** A scope inside another, with one call. @param {string} name @param {string} phase @param {number} ts @param {object} own */
function inner(name, phase, ts, own) {
  const site = { name, site: `${name.slice(0, 5)}.c:2` };
  return scope(name, ts - 10, ts + 10, { ...site, depth: 1 }, call(phase, ts, { ...site, ...own }));
}

/** The free space is in two parts when `parse` fails, and the peak comes later. */
function story(parse = "parse") {
  return numbered([
    ...scope(
      "read",
      0,
      3500,
      { site: "read.c:1" },
      ...inner(parse, "alloc", 1000, { _block: 1, _size: 300 }),
      ...inner("cache", "alloc", 2000, { _block: 2, _size: 200 }),
      ...inner(parse, "alloc", 3000, { _block: 3, _size: 100 }),
    ),
    call("free", 4000, { _block: 1 }),
    ...scope(
      "write",
      4500,
      8500,
      { site: "write.c:1" },
      ...inner(parse, "failed", 5000, { _size: 500 }),
      ...inner(parse, "alloc", 6000, { _block: 4, _size: 390 }),
      ...inner("cache", "waited", 8000, { _size: 8, _waited_ns: 900 }),
    ),
    call("free", 9000, { _block: 4 }),
    call("free", 9200, { _block: 4 }),
    call("alloc", 9500, { _block: 1, _size: 50, ring: 1 }),
    call("free", 10_000, { _block: 3 }),
  ]);
}

/** @param {object[]} records @param {object} [meta] */
function runOf(records, meta) {
  return saved(trace(records, { ...HEAP, total: records.length, ...meta }));
}

/** @param {string[]} words */
function firstPool(...words) {
  return JSON.parse(printed("summary", ...words, "--json")).pools[0];
}

/** @param {Holder[]} holders */
function spelled(holders) {
  return holders.map(({ name, site, count, size }) => [`${name} (${site})`, count, size]);
}

/** The holders in one of the panel's tables. @param {Page} page */
async function listed(page, index = 0) {
  await settled(page);
  const rows = page.locator(".panel table").nth(index).locator("tbody tr");
  return (await rows.allInnerTexts()).map((row) => {
    const [holder, ...numbers] = row.split("\t");
    return [holder, ...numbers.slice(0, 2).map((it) => Number(it.replace(/\D/g, "")))];
  });
}

/** @param {Page} page */
async function frames(page) {
  await settled(page);
  return page.locator(".flame button").evaluateAll((all) => all.map((it) => it.ariaLabel));
}

/** @param {Page} page @param {string} name */
function press(page, name) {
  return page.locator(".drawer").getByRole("button", { name, exact: true }).click();
}

test("a run opens on its failure, and agrees with the summary at each moment", async (t) => {
  const run = runOf(story());
  const [page, pool] = [await open(t, written("report", run)), firstPool(run)];
  const room = "700 B of 1,000 B free; the largest free block was 400 B.";
  assert.equal(
    await textOf(page, ".card:first-child"),
    `heap ran out 1 failure parse (parse.c:2) asked for 500 B at 5.00 µs. ${room}`,
  );
  assert((await textOf(page, ".moment")).endsWith(`asked for 500 B, and failed. ${room}`));
  assert.deepEqual(await listed(page), spelled(pool.failures.first.holders));
  await press(page, "End");
  assert.deepEqual(await listed(page), spelled(pool.live));
  await press(page, "Peak");
  assert.deepEqual(await listed(page), spelled(pool.holders));
  assert.deepEqual(await frames(page), [
    "heap: 690 B, 100%",
    "write (write.c:1): 390 B, 57%",
    "read (read.c:1): 300 B, 43%",
    "parse (parse.c:2): 390 B, 57%",
    "cache (cache.c:2): 200 B, 29%",
    "parse (parse.c:2): 100 B, 14%",
  ]);

  await page.getByRole("tab", { name: "Pools" }).click();
  for (const [index, holders] of [pool.failures.first.holders, pool.holders, pool.live].entries()) {
    assert.deepEqual(await listed(page, index), spelled(holders));
  }
  assert.match(await textOf(page, ".panel"), /cache \(cache.c:2\) 1 200 B 200 B 1 900 ns/);
  assert.match(await textOf(page, ".panel"), /Wrong calls .* double free hook.c:9 1 4 1 9.2/);
  await press(page, "By path");
  assert.deepEqual((await listed(page, 1))[0], ["write › parse (parse.c:2)", 1, 390]);
  await page.locator(".card.failure").click();
  assert.match(await textOf(page, ".moment"), /^At 5.000 µs: 300 B of 1,000 B in 2 blocks/);
});

test("the stack has each holder's colour, and a click chooses the moment", async (t) => {
  const page = await open(t, written("report", runOf(story())));
  const top = await spot(page, whole(0, 10_000), "heap", 3500);
  /** The track is 130 pixels high, and its scale ends at 1,100 bytes. @param {number} level */
  const at = (level) => ({ x: top.x, y: top.y + 116 - level / 10 });
  const swatches = await page
    .locator(".strip .key .swatch")
    .evaluateAll((all) =>
      all.map((it) => String(getComputedStyle(it).background.match(/\d+/g)?.slice(0, 3))),
    );
  const found = [
    await pixelAt(page, at(200)),
    await pixelAt(page, at(500)),
    await pixelAt(page, at(700)),
  ];
  assert.deepEqual(found, [swatches[0], swatches[1], WHITE]);
  assert.match(await tooltipAt(page, at(200)), /600 B of 1000 B \(60%\) 400 B parse.* 200 B cache/);
  await page.mouse.click(top.x, at(200).y);
  assert.match(await textOf(page, ".moment"), /^At 3.000 µs: 600 B/);
  const wait = await spot(page, whole(0, 10_000), "heap", 8000);
  assert.match(
    await tooltipAt(page, { ...wait, y: wait.y + 11 }),
    /asked for 8 B, and waited 900 ns/,
  );
});

test("the keyboard and a finger choose moments, frames and instances", async (t) => {
  const page = await open(t, written("report", runOf(story())), { hasTouch: true });
  await page.getByRole("slider").focus();
  for (const level of [690, 690, 300]) {
    await page.keyboard.press("ArrowRight");
    assert.match(await textOf(page, ".moment"), new RegExp(`: ${level} B of`));
  }
  await page.getByRole("button", { name: "Peak", exact: true }).tap();
  await settled(page);
  await page.locator(".flame button").first().focus();
  for (const key of ["ArrowDown", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  assert.equal((await frames(page)).length, 4);
  assert.equal(await textOf(page, ".flame p:not([hidden])"), "read (read.c:1): 300 B, 43%");
  await page.locator(".flame button").first().tap();
  assert.equal((await frames(page)).length, 6);
  await page.getByRole("combobox", { name: "Pool" }).selectOption("heap on ring 1");
  assert.deepEqual(await listed(page), [["hook.c:9", 1, 50]]);
});

test("a range, a run without times and a job's ranks agree with the summary", async (t) => {
  const untimed = story().map(({ ts, dur, ...rest }) => rest);
  const calm = numbered(story().filter((it) => it.phase !== "failed"));
  const cases = [
    [runOf(story()), "--from", "3500ns", "--to", "5500ns"],
    [runOf(untimed)],
    [runOf(calm, { rank: 0, job: "j" }), runOf(story("load"), { rank: 1, job: "j" })],
  ];
  for (const words of cases) {
    const [page, pool] = [await open(t, written("report", ...words)), firstPool(...words)];
    assert.deepEqual(await listed(page), spelled(pool.failures.first.holders));
    await page.locator(".card.peak").first().click();
    assert.deepEqual(await listed(page), spelled(pool.holders));
  }
});

test("after a lost call, only what is certain is shown, and the page says so", async (t) => {
  // The first block is freed, but the trace does not say so.
  const records = story().filter((it) => it.ts !== 4000);
  const run = runOf(records, { dropped: 1, total: records.length + 1 });
  const [page, pool] = [await open(t, written("report", run)), firstPool(run)];
  assert.match(await textOf(page, ".card.failure"), /How much was free is unknown/);
  assert.match(await textOf(page, ".panel"), /at least 0 B .* Records were lost/);
  assert.match(await textOf(page, ".names"), new RegExp(`peak at least ${pool.peak} B of`));
  await press(page, "Peak");
  assert.deepEqual(await listed(page), spelled(pool.holders));
});

test("a ring's failure has a card and a mark", async (t) => {
  const resources = [{ name: "heap", kind: "ring", unit: "bytes" }];
  const records = numbered(scope("a", 0, 900, {}, ...inner("b", "failed", 500, { _size: 7 })));
  const page = await open(t, written("report", runOf(records, { resources })));
  await page.locator(".card.failure").click();
  assert.match(await textOf(page, ".panel"), /^Requests to heap event b \(b.c:2\) asked for 7 B/);
});

test("thousands of holders take few frames, and each can be reached", async (t) => {
  const allocs = Array.from({ length: 5000 }, (_, id) =>
    call("alloc", id, { _block: id, _size: 1, name: `f${id}`, site: `f.c:${id}` }),
  );
  const page = await open(t, written("report", runOf(numbered(allocs))));
  assert((await frames(page)).length < 100);
  assert.match(await textOf(page, ".panel"), /5,000 B of 1,000 B in 5,000 blocks.*4,900 more rows/);
  while ((await frames(page)).at(-2)?.includes(" more")) {
    await page.locator(".flame button").nth(-2).click();
  }
  assert.match((await frames(page)).at(-1) ?? "", /^f\d+ \(f.c:\d+\): 1 B/);
});

test("names stay text and whole, on a phone too", async (t) => {
  const name = `<img src=x onerror=alert(1)>::${"Wide<Template>, ".repeat(3)}`.trim();
  const file = written("report", runOf(story(name)));
  for (const [width, theme] of /** @type {const} */ ([
    [375, "dark"],
    [1280, "light"],
  ])) {
    const page = await open(t, file, { viewport: { width, height: 800 }, colorScheme: theme });
    for (const tab of ["Pools", "Held"]) {
      await page.getByRole("tab", { name: tab }).click();
      assert((await textOf(page, ".panel")).includes(name));
    }
    assert((await textOf(page, ".card.failure")).includes(name));
    assert.equal(await page.locator("img").count(), 0);
    await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: "PNG" }).click(),
    ]);
    // The picture's copy of the panel must not have taken its place.
    await press(page, "End");
    assert.match(await textOf(page, ".moment"), /200 B of/);
  }
});
