// The report's controls, on the fixture: two threads, a ring, a level, tasks, spans and counters.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { open, written } from "./browser.js";
import { settled } from "./chromium.js";
import {
  assertNear,
  dragBetween,
  hashOf,
  pixelAt,
  spot,
  textOf,
  tooltipAt,
  trackName,
  viewOf,
  whole,
} from "./timeline.js";

const report = written(
  "report",
  fileURLToPath(new URL("../fixtures/scope_stats.jsonl", import.meta.url)),
);
const ALL = whole(1000, 11000);
const [MAIN, WHITE] = ["main (1)", "255,255,255"];

test("it opens on health and the peak nearest to capacity, and a click goes there", async (t) => {
  const page = await open(t, report);
  assert.match(await textOf(page, ".card.health"), /^Health healthy 21 records/);
  assert.equal(
    await textOf(page, ".card.peak >> nth=0"),
    "heap ring 1 75% peak 3.00 KiB of 4.00 KiB, task 9007199254740993 node:conv (app.c:20)",
  );
  await page.click(".card.peak");
  assert.match(
    await textOf(page, ".panel"),
    /^heap ring 1 in use 3.00 KiB .* task 9007199254740993 .* at 3.000 µs/,
  );
});

test("the wheel zooms about the pointer, and drags and keys move the view", async (t) => {
  const page = await open(t, report);
  const at = await spot(page, ALL, MAIN, 3000);
  await page.mouse.move(at.x, at.y);
  await page.mouse.wheel(0, -500);
  await page.waitForURL(/view=/);
  const view = await viewOf(page);
  const length = view[1] - view[0];
  assertNear(length, (ALL[1] - ALL[0]) / 4, 2);
  assertNear((await spot(page, view, MAIN, 3000)).x, at.x, 5);

  await dragBetween(page, await spot(page, view, MAIN, 4000), at);
  assertNear((await viewOf(page))[0], view[0] + 1000, 10);

  for (const [key, grows, moves] of /** @type {const} */ ([
    ["w", -1, 1],
    ["d", 0, 1],
    ["a", 0, -1],
    ["s", 1, -1],
  ])) {
    const before = await viewOf(page);
    await page.keyboard.press(key);
    const after = await viewOf(page);
    const growth = Math.round((after[1] - after[0] - before[1] + before[0]) / 10) + 0;
    assert.deepEqual([Math.sign(growth), Math.sign(after[0] - before[0])], [grows, moves], key);
  }
  await page.getByRole("button", { name: "Fit" }).click();
  assert.deepEqual(await viewOf(page), []);
});

test("a drag in the overview chooses the view, and the next one moves it", async (t) => {
  const page = await open(t, report);
  const y = ((await page.locator(".overview canvas").boundingBox())?.y ?? 0) + 10;
  const at = async (/** @type {number} */ time) => ({ ...(await spot(page, ALL, MAIN, time)), y });
  for (const [from, to, start] of [
    [4000, 6000, 4000],
    [5000, 8000, 7000],
  ]) {
    await dragBetween(page, await at(from), await at(to));
    const view = await viewOf(page);
    assertNear(view[0], start, 20);
    assertNear(view[1], start + 2000, 20);
  }
});

test("tooltips tell of scopes, tasks, readings, spans and curves", async (t) => {
  const page = await open(t, report);
  /** @type {[string, number, number, RegExp][]} */
  const expected = [
    [
      MAIN,
      3000,
      1,
      /^node:conv duration 2.00 µs .* app.c:20 heap ring 1 high water 3.00 KiB, at scope end 2.00 KiB, allocated 3.00 KiB/,
    ],
    [MAIN, 4500, 1, /^$/],
    [MAIN, 3000, 2, /^task 9007199254740993 at 3.000 µs scope node:conv/],
    ["heap ring 1", 2500, 2, /^heap ring 1 in use 1.00 KiB of 4.00 KiB \(25%\) record task 7/],
    ["Spans", 6500, 1, /^request duration 3.50 µs .* id 2 parent 1$/],
    ["Open spans", 5000, 1, /^Open spans Open spans 2 since 3.500 µs$/],
    ["Span latency", 5000, 1, /^Span latency p50 3.40 µs p99 3.50 µs/],
    ["Span durations", 5000, 3, /^Span durations count 2 that took 3.07 µs to 3.58 µs/],
  ];
  for (const [track, time, row, text] of expected) {
    assert.match(await tooltipAt(page, await spot(page, ALL, track, time, row)), text);
  }
  await page.getByLabel("Resources").selectOption("per scope");
  assert.match(
    await tooltipAt(page, await spot(page, ALL, "heap ring 1", 6000, 1)),
    /high water 3.50 KiB .* at scope end 1.50 KiB .* allocated 1.50 KiB/,
  );
});

test("the crosshair runs down all tracks", async (t) => {
  const page = await open(t, report);
  const [above, below] = [await spot(page, ALL, MAIN, 8500), await spot(page, ALL, "Spans", 8500)];
  above.x = below.x = Math.round(above.x);
  assert.equal(await pixelAt(page, below), WHITE);
  await page.mouse.move(above.x, above.y);
  assert.notEqual(await pixelAt(page, below), WHITE);
});

test("search dims the rest, and steps through its matches in order of time", async (t) => {
  const page = await open(t, report);
  const [hit, miss] = [await spot(page, ALL, MAIN, 3800, 1), await spot(page, ALL, MAIN, 9500)];
  const before = [await pixelAt(page, hit), await pixelAt(page, miss)];
  await page.keyboard.press("/");
  await page.keyboard.type("NODE:");
  assert.equal(await textOf(page, "output"), "3 found");
  assert.equal(await pixelAt(page, hit), before[0]);
  assert.notEqual(await pixelAt(page, miss), before[1]);

  await page.keyboard.press("Enter");
  await page.getByRole("tab", { name: "Selection" }).click();
  for (const [name, place, start] of [
    ["›", 2, 5],
    ["›", 3, 7],
    ["›", 1, 2],
    ["‹", 3, 7],
  ]) {
    await page.getByRole("button", { name: String(name) }).click();
    assert.equal(await textOf(page, "output"), `${place} of 3`);
    assert.match(await textOf(page, ".panel"), new RegExp(`start ${start}.000 µs`));
  }
  for (const [query, found] of [
    ["9007199254740993", 1],
    ["9007199254740992", 0],
    ["io.c:5", 2],
  ]) {
    await page.getByLabel("Search").fill(String(query));
    assert.equal(await textOf(page, "output"), `${found} found`);
  }
});

test("the summary sorts, and a row goes to its longest scope", async (t) => {
  const page = await open(t, report, { hash: "#view=9000,10000" });
  const scopes = ".panel table >> nth=0 >> tbody td:first-child";
  assert.equal(await textOf(page, scopes), "step walk 🌳 node:conv node:relu");
  await page.getByRole("button", { name: "min" }).first().click();
  assert.equal(await textOf(page, scopes), "step node:conv node:relu walk 🌳");
  await page.getByRole("cell", { name: "node:conv" }).click();
  assert.equal(await textOf(page, "output"), "1 of 2");
  const [from, to] = await viewOf(page);
  assert(from < 4000 && to > 2000);
});

test("a range's statistics are clipped to it", async (t) => {
  const page = await open(t, report);
  await page.keyboard.down("Shift");
  await dragBetween(page, await spot(page, ALL, MAIN, 3000), await spot(page, ALL, MAIN, 5500));
  await page.keyboard.up("Shift");
  const [from, to] = (await hashOf(page)).get("range")?.split(",").map(Number) ?? [];
  assertNear(from, 3000, 10);
  assertNear(to, 5500, 10);

  await page.evaluate(() => location.assign("#range=3000,5500&panel=Range"));
  await page.getByText("3.00 µs to 5.50 µs").waitFor();
  const text = await textOf(page, ".panel");
  assert.match(text, /node:conv app.c:20 2 1.50 µs 60% 1.50 µs 1.00 µs/);
  assert.match(text, /step app.c:10 1 2.50 µs 100% 1.00 µs 2.50 µs/);
  assert.match(text, /heap ring 1 2.00 KiB 2.40 KiB 3.00 KiB/);
  assert.doesNotMatch(text, /node:relu/);

  await page.evaluate(() => location.assign("#range=1000,3000&panel=Range"));
  await page.getByText("1.00 µs to 3.00 µs").waitFor();
  assert.match(await textOf(page, ".panel"), /Open spans 0 0.2 1 /);
});

test("the hash brings back the very same picture", async (t) => {
  const page = await open(t, report);
  const at = await spot(page, ALL, MAIN, 3000, 1);
  await page.mouse.click(at.x, at.y);
  await page.keyboard.press("f");
  await trackName(page, "worker (2)").click();
  await page.getByLabel("Colour by").selectOption("duration");
  await page.getByLabel("Resources").selectOption("per scope");
  await page.getByLabel("Search").fill("conv");
  await page.keyboard.press("Enter");
  await page.getByTitle("Light or dark").click();
  await page.keyboard.press("ArrowDown");
  await page.mouse.move(0, 0);
  const hash = await hashOf(page);
  assert.deepEqual(
    [...hash.keys()],
    ["view", "pick", "q", "colour", "resources", "fold", "panel", "y", "theme"],
  );

  const again = await open(t, report, { hash: `#${hash}` });
  // A page scrolls to the link's place only once it knows its size.
  await again.waitForFunction(() => document.querySelector(".timeline")?.scrollTop);
  await settled(again);
  const [first, second] = await Promise.all(
    [page, again].map(async (it) => [
      await it
        .locator(".tracks")
        .evaluate((/** @type {HTMLCanvasElement} */ canvas) => canvas.toDataURL()),
      await textOf(it, "main"),
      await it.locator(".timeline").evaluate((timeline) => timeline.scrollTop),
    ]),
  );
  assert.deepEqual(second, first);
});

test("steady changes don't put the hash off, and it gives way to a link", async (t) => {
  const page = await open(t, report);
  await hashOf(page);
  const hashes = await page.evaluate(async (module) => {
    const { writeHash } = await import(module);
    /** @type {(() => void)[]} */
    const timers = [];
    Reflect.set(window, "setTimeout", (/** @type {() => void} */ it) => timers.push(it));
    for (let times = 0; times < 3; times++) writeHash(() => ({ q: "steady" }));
    timers[0]();
    const written = location.hash;
    writeHash(() => ({ q: "late" }));
    location.assign("#q=link");
    timers[1]();
    return [timers.length, written, location.hash];
  }, "#common/hash.js");
  assert.deepEqual(hashes, [2, "#q=steady", "#q=link"]);
});

test("a hash that makes no sense is ignored", async (t) => {
  const hash =
    "#view=9,x&pick=0,999&range=5,1&colour=__proto__&fold=t99,%22]&panel=?&y=1e99&theme=%";
  const page = await open(t, report, { hash });
  assert.match(await tooltipAt(page, await spot(page, ALL, MAIN, 9000)), /^step/);
  assert.match(await textOf(page, ".panel"), /^scope site count/);
});

test("it folds, colours, follows the system's theme and has help", async (t) => {
  const page = await open(t, report, { colorScheme: "dark", deviceScaleFactor: 2 });
  const [outer, inner, empty] = await Promise.all(
    [
      [9500, 0],
      [3800, 1],
      [9500, 1],
    ].map(([time, row]) => spot(page, ALL, MAIN, time, row)),
  );
  assert.equal(await pixelAt(page, empty), "22,25,31");
  await page.emulateMedia({ colorScheme: "light" });
  await page.locator("[data-theme=light]").waitFor();
  assert.equal(await pixelAt(page, empty), WHITE);

  assert.notEqual(await pixelAt(page, outer), await pixelAt(page, inner));
  await page.getByLabel("Colour by").selectOption("track");
  assert.equal(await pixelAt(page, outer), await pixelAt(page, inner));

  await trackName(page, MAIN).click();
  assertNear((await spot(page, ALL, "worker (2)", 0)).y, outer.y + 22, 0.1);

  await page.keyboard.press("?");
  assert.match(await textOf(page, "dialog[open]"), /Zoom at the pointer/);
  await page.keyboard.press("Escape");
  assert.equal(await textOf(page, "dialog[open]"), "");
});

test("the saved picture has every track and every panel", async (t) => {
  const page = await open(t, report, { viewport: { width: 1300, height: 500 } });
  await page.evaluate(() => {
    const note = (/** @type {MutationRecord[]} */ changes) => {
      for (const { addedNodes } of changes) {
        for (const node of addedNodes) document.body.dataset.staged ??= node.textContent ?? "";
      }
    };
    new MutationObserver(note).observe(document.body, { childList: true });
  });
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "PNG" }).click(),
  ]);
  const staged = (await page.locator("body").getAttribute("data-staged")) ?? "";
  assert.match(
    staged,
    /healthy.*main \(1\).*Sum of kernels.*Summary.*Call tree.*Resources.*Health/,
  );

  const png = readFileSync(await download.path()).toString("base64");
  const tracksHeight = await page.locator(".timeline").evaluate((it) => it.scrollHeight);
  const { width, height, lastTrack, lastPanel } = await page.evaluate(async (base64) => {
    const image = new Image();
    image.src = `data:image/png;base64,${base64}`;
    await image.decode();
    const [width, height] = [image.width, image.height].map((it) => it / devicePixelRatio);
    const context = new OffscreenCanvas(width, height).getContext("2d");
    context?.drawImage(image, 0, 0, width, height);
    const pixels = [
      ...new Uint32Array(context?.getImageData(0, 0, width, height).data.buffer ?? []),
    ];
    const lastRowOf = (/** @type {number} */ colour) =>
      Math.floor(pixels.lastIndexOf(colour) / width);
    // A curve's filling, and the background of a panel's heading.
    return { width, height, lastTrack: lastRowOf(0xfff8e2d5), lastPanel: lastRowOf(0xfff8f6f5) };
  }, png);
  await settled(page);
  assert.equal(width, 1300);
  assert(tracksHeight > 500 && lastTrack > tracksHeight, `the last curve is at ${lastTrack}`);
  assert(
    lastPanel > lastTrack + 500 && height > lastPanel + 30,
    `the last panel is at ${lastPanel}`,
  );
});
