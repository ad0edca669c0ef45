// Zooming to a box, pinned tracks, the arrows of tasks, and the call tree's flame graph.

import assert from "node:assert/strict";
import { test } from "node:test";
import { isFirefox, open, saved, written } from "./browser.js";
import { PHONE, swipe } from "./fingers.js";
import {
  assertNear,
  dragBetween,
  hashOf,
  pixelAt,
  scope,
  spot,
  textOf,
  tooltipAt,
  trace,
  trackName,
  viewOf,
  whole,
} from "./timeline.js";

/** @import { Page } from "playwright-core" */

const ALL = whole(0, 10_000);
const [MAIN, WORKER] = ["Thread 1", "Thread 2"];

/** @param {number} id @param {number} ts */
function submit(id, ts) {
  return [
    { phase: "task", name: "submit", depth: 1, task_id: id, ts },
    { phase: "span_begin", name: "job", span_id: id, parent_id: 0, ts: ts + 10 },
  ];
}
/** @param {number} id @param {number} ts @param {number} tid */
const finish = (id, ts, tid) => ({ phase: "span_end", span_id: id, ts, tid });

/** Task 7 runs in a scope, task 8 on a thread without any, and task 9 where it was submitted. */
const tasks = [...submit(7, 1000), ...submit(8, 1500), ...submit(9, 2000), finish(9, 2500, 1)];
/** Enough at once to make the rows of spans thin. */
const crowd = Array.from({ length: 100 }, (_, index) => [
  {
    phase: "span_begin",
    name: `idle${index}`,
    span_id: 100 + index,
    parent_id: 0,
    ts: 3000 + index,
  },
  finish(100 + index, 9000, 1),
]);
const report = written(
  "report",
  saved(
    trace([
      ...scope("main", 0, 10_000, {}, ...scope("submit", 500, 2600, { depth: 1 }, ...tasks)),
      ...scope("kernel", 4000, 6000, { tid: 2 }, finish(7, 5900, 2)),
      finish(8, 8000, 3),
      ...crowd.flat(),
    ]),
  ),
);

/** @param {Page} page @param {string} name */
async function boxOf(page, name) {
  const box = await trackName(page, name).locator("../..").boundingBox();
  assert(box);
  return box;
}

test("a box zooms to its times, and makes the thin rows in it legible", async (t) => {
  const page = await open(t, report);
  const thin = (await boxOf(page, "Spans")).height;
  const from = await spot(page, ALL, "Spans", 4000, 5);
  const to = await spot(page, ALL, "Spans", 6000, 10);
  const middle = await tooltipAt(page, { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 });
  await page.keyboard.down("Control");
  await dragBetween(page, from, to);
  await page.keyboard.up("Control");
  const view = await viewOf(page);
  assertNear(view[0], 4000, 20);
  assertNear(view[1], 6000, 20);
  assert((await boxOf(page, "Spans")).height > 4 * thin);
  const plot = await page.locator(".tracks").boundingBox();
  assert(plot);
  const centred = await tooltipAt(page, { x: from.x, y: plot.y + plot.height / 2 + 10 });
  const [before, after] = [middle, centred].map((it) => Number(/^idle(\d+)/.exec(it)?.[1]));
  assertNear(after, before, 2);

  const again = await open(t, report, { hash: `#${await hashOf(page)}` });
  assert((await boxOf(again, "Spans")).height > 4 * thin);
  for (const key of ["0", "b", "Escape", "b", "Shift+ArrowRight", "ArrowLeft", "Enter"])
    await again.keyboard.press(key);
  const [left, right] = await viewOf(again);
  assertNear(left, ALL[0] + (7 / 24) * (ALL[1] - ALL[0]), 2);
  assertNear(right, ALL[0] + (16 / 24) * (ALL[1] - ALL[0]), 2);
  assert.equal((await boxOf(again, "Spans")).height, thin);
});

test("a pinned track stays at the top while the others scroll", async (t) => {
  const page = await open(t, report);
  const [top, at] = [(await boxOf(page, MAIN)).y, await spot(page, ALL, MAIN, 5500)];
  await page.getByRole("button", { name: `Pin ${WORKER}` }).press("Enter");
  for (let times = 0; times < 3; times++) await page.keyboard.press("ArrowDown");
  const hash = await hashOf(page);
  assert.equal(hash.get("y"), "180");
  for (const shown of [page, await open(t, report, { hash: `#${hash}` })]) {
    // A page scrolls to the link's place only once it knows its size.
    await shown.waitForFunction(() => document.querySelector(".timeline")?.scrollTop === 180);
    assert.equal((await boxOf(shown, WORKER)).y, top);
    assert.match(await tooltipAt(shown, at), /^kernel /);
    // No span that has scrolled under it shows through.
    assert.equal(await pixelAt(shown, { x: at.x + 150, y: at.y }), "255,255,255");
  }
});

test("a pinned run comes first", async (t) => {
  const runs = [1, 2].map((pid) => saved(trace(scope(`own${pid}`, 0, 10, {}), { pid })));
  const page = await open(t, written("report", ...runs));
  await page.getByRole("button", { name: "Pin pid 2" }).click();
  assert.equal(await textOf(page, ".heading"), "pid 2 pid 1");
});

test("arrows lead from a task to where it ran, and only where the trace shows it", async (t) => {
  const page = await open(t, report, { hash: "#panel=Selection" });
  const head = await spot(page, ALL, WORKER, 4000, -0.5);
  const drawn = await pixelAt(page, head);
  await page.getByRole("button", { name: "Arrows" }).click();
  const plain = await pixelAt(page, head);
  assert.notEqual(drawn, plain);

  /** @param {number} time */
  const select = async (time) => {
    const { x, y } = await spot(page, ALL, MAIN, time, 2);
    await page.mouse.click(x, y);
    return textOf(page, ".hand-over");
  };
  assert.equal(await select(2000), "");
  assert.equal(
    await select(1500),
    "Submitted: on Thread 1 Ended: on Thread 3, 6.50 µs later Span: job",
  );
  assert.match(await select(1000), /Ran: kernel on Thread 2, 3.00 µs later/);
  assert.notEqual(await pixelAt(page, head), plain);
  await page.keyboard.press("]");
  assert.match(await textOf(page, ".panel"), /^kernel .*Submitted: task 7 on Thread 1/);
  await page.keyboard.press("[");
  assert.match(await textOf(page, ".panel"), /^task 7 /);
});

test("the flame graph has every path, and follows a range", async (t) => {
  const names = (/** @type {Page} */ page) =>
    page.locator(".flame button").evaluateAll((all) => all.map((it) => it.ariaLabel));
  const page = await open(t, report);
  await page.getByRole("tab", { name: "Flame graph" }).click();
  await page.locator(".flame").waitFor();
  assert.deepEqual(await names(page), [
    "all scopes: 12.0 µs, 100%",
    "main (a.c:1, 1 call, 7.90 µs self): 10.0 µs, 83%",
    "kernel (a.c:1, 1 call, 2.00 µs self): 2.00 µs, 17%",
    "submit (a.c:1, 1 call, 2.10 µs self): 2.10 µs, 18%",
  ]);
  await page.locator(".flame button").first().focus();
  for (const key of ["ArrowDown", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  const zoomed = await open(t, report, { hash: `#${await hashOf(page)}` });
  assert.match(String(await names(zoomed)), /^all scopes[^(]*kernel [^(]*\([^(]*$/);

  await page.evaluate(() => location.assign("#panel=Flame+graph&range=2000,5000"));
  await page.getByText("in the selected range").waitFor();
  assert.deepEqual((await names(page)).slice(1), [
    "main (a.c:1, 1 call, 2.40 µs self): 3.00 µs, 75%",
    "kernel (a.c:1, 1 call, 1.00 µs self): 1.00 µs, 25%",
    "submit (a.c:1, 1 call, 600 ns self): 600 ns, 15%",
  ]);

  // More paths than a table has rows, inside a scope that never ended.
  const many = Array.from({ length: 2100 }, (_, at) =>
    scope(`f${at}`, 10 * at, 10 * at + 10, { depth: 1 }),
  );
  const dead = trace([scope("main", 0, 0)[0], ...many.flat()]);
  const wide = await open(t, written("report", saved(dead)), { hash: "#panel=Flame+graph" });
  assert.equal((await names(wide))[1], "main (a.c:1, not ended): 21.0 µs, 100%");
});

test("a finger draws a box or a range, and pins", {
  skip: isFirefox && "it has no touches",
}, async (t) => {
  const page = await open(t, report, PHONE);
  /** @param {string} drag @param {number[]} view @param {number} from @param {number} to */
  const stroke = async (drag, view, from, to) => {
    await page.getByLabel("Drag").selectOption(drag);
    await swipe(page, [await spot(page, view, MAIN, from), await spot(page, view, MAIN, to)]);
  };
  await stroke("zooms", ALL, 2000, 8000);
  const view = await viewOf(page);
  assertNear(view[0], 2000, 60);
  assertNear(view[1], 8000, 60);
  await stroke("selects", view, 3000, 5000);
  await page.getByRole("button", { name: `Pin ${WORKER}` }).tap();
  const hash = await hashOf(page);
  assertNear(Number(hash.get("range")?.split(",")[1]), 5000, 60);
  assert.deepEqual([hash.get("pin"), hash.get("drag")], ["t1", "selects"]);
});
