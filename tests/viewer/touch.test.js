// The pages on a phone, with no mouse and no keys.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { isFirefox, open, saved, written } from "./browser.js";
import { PHONE, swipe } from "./fingers.js";
import { assertNear, hashOf, spot, textOf, viewOf, whole } from "./timeline.js";

const ALL = whole(1000, 11000);
const [MAIN, TOOLTIP] = ["main (1)", ".tooltip:not([hidden])"];
const options = { skip: isFirefox && "Playwright gives Firefox no touches" };

/** @param {import("node:test").TestContext} t */
function openReport(t) {
  const trace = fileURLToPath(new URL("../fixtures/scope_stats.jsonl", import.meta.url));
  return open(t, written("report", trace), PHONE);
}

test("two fingers zoom, and the times under fingers stay there", options, async (t) => {
  const page = await openReport(t);
  /** @param {number[]} view @param {number[]} times */
  const stroke = async (view, ...[from, to]) =>
    /** @type {Parameters<typeof swipe>[1]} */ ([
      await spot(page, view, MAIN, from),
      await spot(page, view, MAIN, to),
    ]);
  await swipe(page, await stroke(ALL, 5000, 3000), await stroke(ALL, 7000, 9000));
  const view = await viewOf(page);
  assertNear(view[1] - view[0], (ALL[1] - ALL[0]) / 3, 60);
  assertNear((view[0] + view[1]) / 2, 6000, 60);

  await swipe(page, await stroke(view, 7000, 6000));
  assertNear((await viewOf(page))[0], view[0] + 1000, 30);
  assert(!(await hashOf(page)).has("pick"));
  assert.equal(await textOf(page, TOOLTIP), "");
});

test("a tap selects, and shows what pointing would until the next touch", options, async (t) => {
  const page = await openReport(t);
  const at = await spot(page, ALL, MAIN, 3000, 1);
  // No finger is quite still.
  await swipe(page, [at, { x: at.x + 4, y: at.y }]);
  await page.locator(TOOLTIP).waitFor();
  assert.match(await textOf(page, TOOLTIP), /^node:conv duration 2.00 µs/);
  assert.match(await textOf(page, ".panel"), /^node:conv/);
  const tooltip = await page.locator(TOOLTIP).boundingBox();
  assert(tooltip && tooltip.x >= 0 && tooltip.x + tooltip.width <= PHONE.viewport.width);
  await page.locator(".corner", { hasText: "Overview" }).tap();
  assert.equal(await textOf(page, TOOLTIP), "");
});

test("a finger on the ruler selects a range", options, async (t) => {
  const page = await openReport(t);
  const ends = [await spot(page, ALL, MAIN, 3000), await spot(page, ALL, MAIN, 8000)];
  const y = ((await page.locator(".tracks").boundingBox())?.y ?? 0) + 10;
  await swipe(page, [
    { ...ends[0], y },
    { ...ends[1], y },
  ]);
  const [from, to] = (await hashOf(page)).get("range")?.split(",").map(Number) ?? [];
  assertNear(from, 3000, 60);
  assertNear(to, 8000, 60);
});

test("a tap on a sweep's heatmap gives that frame's figures", options, async (t) => {
  const model = `dt = 1\ntime = 10\nplaces.a = 0\nmetrics.a = 'a'
    transitions = [{ outputs = { a = 1 }, rate = 1e9 }]`;
  const page = await open(t, written("sweep", saved(model, "toml"), "--runs", "10"), PHONE);
  const heatmap = page.locator(".heatmap canvas");
  const { width = 0 } = (await heatmap.boundingBox()) ?? {};
  await heatmap.tap({ position: { x: width - 10, y: 100 } });
  assert.match(await textOf(page, TOOLTIP), /^Frame 9, time 9 .* p95 9$/);
});
