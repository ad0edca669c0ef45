// The report of aiperf exports: unfinished requests, conversations, trees, means and several runs.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { isFirefox, open, saved, written } from "./browser.js";
import { PHONE } from "./fingers.js";
import { hashOf, pixelAt, spot, textOf, tooltipAt, trackName, viewOf, whole } from "./timeline.js";

/** @import { Page } from "playwright-core" */

const WHITE = "255,255,255";
const ALL = whole(0, 10e9);

/**
 * @param {string} id @param {number} from @param {number | undefined} to In seconds.
 * @param {number[]} figures The milliseconds to the first token, and the tokens in and out.
 * @param {object} [metadata] @param {object} [more]
 */
function request(id, from, to, [first, input, output], metadata, more) {
  const line = {
    metadata: {
      x_correlation_id: id,
      x_request_id: `req-${id}-${from}`,
      conversation_id: `set-${id}`,
      request_start_ns: 1e9 * (1 + from),
      request_end_ns: to && 1e9 * (1 + to),
      ...metadata,
    },
    metrics: {
      time_to_first_token: { value: first, unit: "ms" },
      input_sequence_length: { value: input },
      output_sequence_length: { value: output },
    },
    ...more,
  };
  return `${JSON.stringify(line)}\n`;
}

const under = (/** @type {string} */ id) => ({ parent_correlation_id: id, agent_depth: 1 });
/** The rows: chat, helper, scout, other, aide. */
const agents = saved(
  [
    request("chat", 0, 4, [100, 10, 11], { turn_index: 0 }),
    request("helper", 1, 3.5, [200, 20, 21], under("chat")),
    request("scout", 2, 3, [900, 60000, 31], under("helper")),
    request("chat", 6, 8, [300, 30, 41], { turn_index: 1 }),
    request("chat", 8.5, 9.5, [], { turn_index: 2, was_cancelled: true }),
    request("other", 0.5, 10, [400, 40, 51]),
    request("aide", 5, 7, [500, 50, 61], under("other")),
    request("lost", 4.5, undefined, [], {}, { error: { code: 503 } }),
  ].join(""),
);
const report = written("report", agents);

/** Tiers are lower than a lane's first row. @param {Page} page @param {number} seconds @param {number} y */
const at = (page, seconds, y, track = "Requests") =>
  spot(page, ALL, track, seconds * 1e9, (y - 3) / 18 - 0.4);
const Y = { chat: 6, helper: 23, scout: 38, other: 54, aide: 71 };

/** @param {Page} page @param {string} query */
async function find(page, query) {
  await page.getByLabel("Search").fill(query);
  await page.getByLabel("Search").press("Enter");
  await page.getByLabel("Search").blur();
}

test("requests that did not finish are drawn, counted, and found like any other", async (t) => {
  const page = await open(t, report, { hash: "#panel=Selection" });
  const track = "2 cancelled or failed";
  assert.match(
    await tooltipAt(page, await at(page, 9, 8, track)),
    /duration 1.00 s .*state cancelled/,
  );
  const lost = await at(page, 4.51, 28, track);
  assert.notEqual(await pixelAt(page, lost), WHITE);
  assert.match(await tooltipAt(page, lost), /^lost .*duration not in the export .*503/);
  assert.match(
    await tooltipAt(page, await at(page, 9, 30, "Concurrency")),
    /active 2 .*cancelled 1/,
  );
  assert.match(await textOf(page, ".notes"), /Concurrency leaves out 1 request whose end/);

  for (const [query, id] of [
    ["cancelled", "req-chat-8.5"],
    ["req-lost", "req-lost-4.5"],
    ["REQ-CHAT-6", "req-chat-6"],
    ["set-scout", "req-scout-2"],
  ]) {
    await find(page, query);
    assert.match(await textOf(page, "output"), /^1 of 1/);
    assert((await textOf(page, ".panel")).includes(`x_request_id ${id} `), query);
  }
});

test("a card goes to the slowest, and a swatch shows only while it is a legend", async (t) => {
  const page = await open(t, report);
  assert.equal(await page.locator(".panel .swatch").count(), 0);
  await page.getByLabel("Colour by").selectOption("name");
  await page.locator(".panel .swatch").first().waitFor();
  const keyed = await page.locator(".panel td:has(.swatch)").allInnerTexts();
  assert.deepEqual(keyed, ["request", "sub-agent request"]);
  await page.locator(".card", { hasText: "first token" }).click();
  assert.match(await textOf(page, ".panel"), /^scout .*first token 900 ms/);
  await page.locator(".card", { hasText: "decode" }).click();
  assert.match(await textOf(page, ".panel"), /^other .*decode 9.10 s/);
});

test("a conversation lists its turns, and keys walk, fold and pin its tree", async (t) => {
  const page = await open(t, report);
  const [chat, helper, other] = [
    await at(page, 3.8, Y.chat),
    await at(page, 3.3, Y.helper),
    await at(page, 9.5, Y.other),
  ];
  const before = await pixelAt(page, other);
  await page.mouse.click(chat.x, chat.y);
  await page.getByRole("button", { name: "Show its conversation's turns" }).click();
  assert.match(await textOf(page, ".panel"), /^chat 3 turns over 9.50 s.* Child: helper$/);
  assert.match(
    await textOf(page, ".panel tbody"),
    /^0 \S+ \S+ 4.00 s 100 ms 10 11 req-chat-0 1 6.000 s 2.00 s 2.00 s 300 ms 30 41 \S+ 2 8.500 s 500 ms 1.00 s cancelled/,
  );
  for (const [key, title] of ["]helper", "]scout", "[helper", "[chat"].map((it) => [
    it[0],
    it.slice(1),
  ])) {
    await page.keyboard.press(key);
    assert.equal(await textOf(page, ".panel h2 >> nth=0"), title);
  }

  await page.keyboard.press("p");
  assert.notEqual(await pixelAt(page, other), before);
  await page.keyboard.press("c");
  // The sub-agents' rows are gone, and the next lane has moved up under their shelf.
  assert.match(await tooltipAt(page, { x: helper.x, y: helper.y + 8 }), /^other /);
  assert.match(await tooltipAt(page, helper), /^helper /);

  const again = await open(t, report, { hash: `#${await hashOf(page)}` });
  assert.match(await textOf(again, ".panel"), /Unpin Unfold 2 sub-agents/);
  await again.keyboard.press("Escape");
  await find(again, "req-scout");
  const hash = await hashOf(again);
  assert(!hash.has("fold") && !hash.has("pin"), String(hash));
});

test("an arrow leads from a parent to its child", async (t) => {
  const page = await open(t, report);
  // The arrow to the scout crosses nothing but the gap between two rows, and its head.
  const head = await at(page, 2, Y.helper + 11);
  const drawn = await pixelAt(page, head);
  await page.getByRole("button", { name: "Arrows" }).click();
  assert.notEqual(await pixelAt(page, head), drawn);
  assert.equal((await hashOf(page)).get("arrows"), "off");
});

test("a range has the means of the requests that reach into it", async (t) => {
  const page = await open(t, report, { hash: "#range=4200000000,9000000000&panel=Range" });
  const means = () => textOf(page, ".panel table:has-text('mean input') tbody");
  assert.equal(await means(), "3 400 ms 40 51 2");
  // The middle third starts at 3.28 s, and two steps to the right at 4.13 s. It ends at 7.54 s.
  for (const key of ["Escape", "r", "ArrowRight", "ArrowRight", "Enter"])
    await page.keyboard.press(key);
  assert.equal(await means(), "3 400 ms 40 51 1");
});

test("throughput has a log scale", async (t) => {
  const page = await open(t, report);
  // 100 tokens a second are lost at the foot of a scale that reaches 66,667.
  const low = await at(page, 0.05, 52, "Prefill throughput");
  const linear = await pixelAt(page, low);
  await page.getByLabel("log scale").first().check();
  assert.notEqual(await pixelAt(page, low), linear);
  assert.match(await tooltipAt(page, low), /input 100 tokens\/s/);
  assert.equal((await hashOf(page)).get("scale"), "log");
  await page.keyboard.press("y");
  assert.equal(await page.getByLabel("log scale").last().isChecked(), false);
});

test("each of two exports has its own rows and its own slowest request", async (t) => {
  const second = saved(request("solo", 0, 1, [50, 7, 8]));
  const page = await open(t, written("report", agents, second));
  const rows = await page.locator(".panel tbody tr").allInnerTexts();
  const named = (/** @type {string} */ name) =>
    rows.filter((it) => it.startsWith(`${name}\t`)).map((it) => it.split("\t")[2]);
  assert.deepEqual(
    [named("request"), named("input tokens")],
    [
      ["3", "1"],
      ["60,150", "7"],
    ],
  );
  assert.match(await textOf(page, ".card:has-text('first token')"), /p50 300 ms.* p50 50.0 ms/);
  await page.locator(".panel tr", { hasText: "decode" }).last().click();
  assert.match(await textOf(page, ".panel"), /^solo /);

  await page.evaluate(() => location.assign("#panel=Range&range=0,400000000"));
  const ranged = page.locator(".panel table:has-text('of range') tbody tr");
  await ranged.first().waitFor();
  assert.deepEqual(
    (await ranged.allInnerTexts()).map((it) => it.split("\t").slice(2, 4).join()),
    ["1,400 ms", "1,400 ms"],
  );
});

test("fingers fold and pin trees", { skip: isFirefox && "it has no touches" }, async (t) => {
  const page = await open(t, report, PHONE);
  await page.getByLabel("fold sub-agents").tap();
  const other = await at(page, 9, 32);
  await page.touchscreen.tap(other.x, other.y);
  await page.getByRole("button", { name: "Pin", exact: true }).tap();
  await page.getByRole("button", { name: "Unfold 1 sub-agent" }).tap();
  await page.getByRole("button", { name: "aide" }).tap();
  assert.match(await textOf(page, ".panel"), /^aide .* Unpin Fold 1 sub-agent Parent: other/);
  await page.getByRole("tab", { name: "Conversation" }).tap();
  await page.getByRole("button", { name: "Zoom to them" }).tap();
  assert.deepEqual(await viewOf(page), [4.9e9, 7.1e9]);
});

const real = fileURLToPath(
  new URL("../../../shared/data/aiperf/cancellations_old_schema.jsonl", import.meta.url),
);

test("a real export shows its cancellations", { skip: !existsSync(real) && real }, async (t) => {
  const page = await open(t, written("report", real), { hash: "#panel=Selection" });
  await trackName(page, "11 cancelled").waitFor();
  assert.equal(await textOf(page, ".card.health .good"), "no request failed");
  await find(page, "cancelled");
  assert.match(await textOf(page, "output"), /^1 of 11/);
  for (const id of [
    "c087da26-5552-4785-958a-cad75c7b22de",
    "82c50e66-608b-4cc1-bcab-a71090077120",
  ]) {
    await find(page, id);
    assert.match(await textOf(page, ".panel"), new RegExp(`499: RequestCancellationError.* ${id}`));
  }
});
