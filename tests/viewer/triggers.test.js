// The report of a run in flight mode.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open, saved, written } from "./browser.js";
import { labelsOfTracks, watchText } from "./cut.js";
import { scope, spot, textOf, tooltipAt, trace, viewOf, whole } from "./timeline.js";

test("it opens on the latest trigger, and lists them all as text", async (t) => {
  const latest = [
    { reason: "<b>first</b>", ts: 3000, dur: 2000 },
    { reason: "request>3us", ts: 904000, dur: 4000 },
  ];
  const counts = { events: 1000, unpaired: 0, unpaired_spans: 0, unwound: 0 };
  const records = [
    ...scope("request", 1000, 3000),
    ...scope("request", 900000, 904000),
    ...scope("request", 990000, 991000),
    { phase: "aggregate", _triggers: { latest, fired: 2, suppressed: 7 } },
    { phase: "aggregate", _counts: { ...counts, first_ts: 1000, last_ts: 991000 } },
  ];
  const meta = { total: 1000, _left_out: { flight: 994 }, settings: { mode: "flight" } };
  const page = await open(t, written("report", saved(trace(records, meta))));
  assert.deepEqual(await viewOf(page), [899000, 905000]);
  assert.match(await textOf(page, ".card.health"), /^Health healthy/);
  assert.match(await textOf(page, "main"), /The timeline is partial.*flight mode left out 994/);

  assert.match(await textOf(page, ".card.trigger"), /latest of 2 request>3us/);
  await page.locator(".card.trigger").click();
  assert.match(await textOf(page, ".panel"), /^2 fired, and the rate limit held back 7/);
  await page.locator(".panel tr", { hasText: "<b>first</b>" }).click();
  assert.deepEqual(await viewOf(page), [500, 3500]);
});

test("between kept stretches the curves have gaps, and not zeros", async (t) => {
  const records = [...scope("request", 0, 1e8), ...scope("request", 9e8, 1e9)];
  const meta = { total: 1000, _left_out: { flight: 996 }, settings: { mode: "flight" } };
  const page = await open(t, written("report", saved(trace(records, meta))));
  /** @param {number} time */
  const tooltip = async (time) =>
    tooltipAt(page, await spot(page, whole(0, 1e9), "Busy threads", time));
  assert.match(await tooltip(5e7), /≥ 1/);
  assert.equal(await tooltip(5e8), "");
});

test("a tag finds its scope, and stays text", async (t) => {
  /** @param {string} tag @param {number} from @param {number} to */
  const tagged = (tag, from, to) => {
    const [begin, end] = scope("request", from, to);
    return [begin, { ...begin, phase: "tag", _tag: tag }, end];
  };
  const records = [
    ...tagged("user:7", 1000, 3000),
    ...scope("request", 4000, 5000),
    ...tagged("<b>user:42</b>", 6000, 90000),
  ];
  const page = await open(t, written("report", saved(trace(records))));
  assert.match(await textOf(page, ".panel"), /tag of max.*<b>user:42<\/b>/);
  await watchText(page);
  assert((await labelsOfTracks(page)).includes("request  84.0 µs  <b>user:42</b>"));
  await page.locator("input[type=search]").fill("user:7");
  await page.keyboard.press("Enter");
  await page.getByRole("tab", { name: "Selection" }).click();
  assert.match(await textOf(page, ".panel"), /duration 2.00 µs.*tag user:7/);
});
