// What the report makes of unusual traces.

import assert from "node:assert/strict";
import { test } from "node:test";
import { isFirefox, open, saved, written } from "./browser.js";
import {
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

const [WHITE, RED, ORANGE] = ["255,255,255", "208,42,42", "178,94,0"];
const HEAP = { resources: [{ name: "heap", kind: "ring", unit: "bytes" }], heap_max: [1000] };

/** @param {import("node:test").TestContext} t @param {string} text @param {string[]} options */
function reportOf(t, text, ...options) {
  return open(t, written("report", saved(text), ...options));
}

/** @param {number} id @param {number} parent @param {number} from @param {number} to */
function span(id, parent, from, to) {
  return [
    { phase: "span_begin", name: `s${id}`, span_id: id, parent_id: parent, ts: from },
    { phase: "span_end", span_id: id, ts: to },
  ];
}

test("names stay text", async (t) => {
  const names = [
    "</script><script>alert(1)</script>",
    `"'><img src=x onerror=alert(1)>&amp;`,
    "<!-- ]]> </style>",
    // biome-ignore lint/suspicious/noTemplateCurlyInString: it must not be filled in.
    "{data} {script} ${alert(1)} $& $1 \\",
    "__proto__",
    "nul\u0000 bell\u0007 \uffff",
  ];
  const records = names.flatMap((name, index) => [
    ...scope(name, 1000 * index, 1000 * index + 900, { site: `${name}:1`, thread: names[0] }),
    { phase: "counter", name, op: "sum", value: 1, ts: 1000 * index },
  ]);
  const page = await reportOf(
    t,
    trace(records, { program: names[1], fatal: true, fatal_reason: names[2] }),
  );
  const cells = await page.locator(".panel td:first-child").allTextContents();
  assert.deepEqual(cells.toSorted(), [...names, ...names].toSorted());
  assert((await page.title()).includes(names[1]));
  assert((await textOf(page, ".card.health")).includes(names[2]));
  for (const [index, name] of names.slice(0, -1).entries()) {
    const at = await spot(page, whole(0, 5900), `${names[0]} (1)`, 1000 * index + 400);
    assert((await tooltipAt(page, at)).startsWith(name));
  }
  assert.equal(await page.locator("img").count(), 0);
  await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "PNG" }).click(),
  ]);
});

test("an empty run says so, and its controls do no harm", async (t) => {
  const page = await reportOf(t, trace([]));
  assert.equal(await textOf(page, ".notes"), "The run has no records.");
  for (const key of ["w", "a", "f", "n", "/", "ArrowDown"]) await page.keyboard.press(key);
  await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "PNG" }).click(),
  ]);
});

test("a single record, and scopes that take no time, can be seen and pointed at", async (t) => {
  /** @type {[object[], RegExp][]} */
  const cases = [
    [[{ phase: "task", task_id: 3, depth: 0, ts: 500 }], /^task 3 at 500 ns/],
    [
      [{ phase: "begin", name: "only", depth: 0, ts: 500 }],
      /^only \S* ?duration 0 ns .* still open/,
    ],
    [[{ phase: "end", name: "only", depth: 0, ts: 500, dur: 0 }], /its begin is not in the trace/],
    [[...scope("none", 500, 500), ...scope("none", 500, 500)], /^none duration 0 ns/],
  ];
  for (const [records, text] of cases) {
    const page = await reportOf(t, trace(records));
    const at = await spot(page, whole(500, 500), "Thread 1", 500);
    const around = await Promise.all(
      [-1, 0].map((shift) => pixelAt(page, { ...at, x: at.x + shift })),
    );
    assert(
      around.some((pixel) => ![WHITE, "236,238,242"].includes(pixel)),
      String(around),
    );
    assert.match(await tooltipAt(page, at), text);
  }
});

test("children lie below their root, even on a cycle or with a missing parent", async (t) => {
  const spans = [
    span(1, 0, 0, 900),
    span(2, 1, 100, 400),
    span(3, 4, 1000, 1900),
    span(4, 3, 1100, 1900),
    span(5, 99, 2000, 3000),
    span(6, 6, 3100, 4000),
  ];
  const page = await reportOf(t, trace(spans.flat()));
  // The first lane has two rows.
  for (const [id, time, row] of [
    [1, 200, 0],
    [2, 200, 1],
    [3, 1500, 0],
    [4, 1500, 2],
    [5, 2500, 0],
    [6, 3500, 0],
  ]) {
    assert.match(
      await tooltipAt(page, await spot(page, whole(0, 4000), "Spans", time, row)),
      new RegExp(`^s${id} `),
    );
  }
});

test("a dead run shows where it stopped, and marks what is open, unwound and dropped", async (t) => {
  const records = [
    { phase: "begin", name: "serve", depth: 0, ts: 0, heap_start: 0, heap_end: 0 },
    { phase: "begin", name: "jump", depth: 1, ts: 1000 },
    { phase: "end", name: "jump", depth: 1, ts: 2000, dur: 1000, unwound: true },
    { phase: "dropped", count: 12, ts: 3000 },
    {
      phase: "begin",
      name: "stuck",
      site: "b.c:7",
      depth: 1,
      ts: 9000,
      heap_start: 0,
      heap_end: 1000,
    },
    { phase: "task", task_id: 1, depth: 1, ts: 10000 },
  ];
  const page = await reportOf(
    t,
    trace(records, { ...HEAP, complete: false, fatal: true, fatal_reason: "no room" }),
  );
  assert.match(await textOf(page, ".card.health"), /UNHEALTHY .* fatal: no room/);
  assert.match(await textOf(page, ".card.stop"), /^Stopped inside 2 open stuck \(b.c:7\)/);
  assert.match(await textOf(page, ".card.stop"), /began at 9.00 µs, open for at least 1.00 µs/);
  const at = (/** @type {number} */ time, /** @type {number} */ row) =>
    spot(page, whole(0, 10000), "Thread 1", time, row);
  assert.equal(await pixelAt(page, await at(1500, 1.45)), ORANGE);
  assert.equal(await pixelAt(page, await at(9500, 1.45)), RED);
  assert.equal(await pixelAt(page, await at(5000, -0.52)), RED);
  assert.match(await tooltipAt(page, await at(5000, 1)), /^12 records dropped duration 6.00 µs/);

  await page.click(".card.stop");
  assert.match(await textOf(page, ".panel"), /^stuck .* still open .* Within serve/);
  assert((await viewOf(page))[0] > 5000);
  await page.click(".card.health");
  assert.match(await textOf(page, ".panel"), /heap ring 0 1000 B 1000 B 100%/);
});

test("without timestamps the axis is the order of records, and it says so", async (t) => {
  const records = [0, 700, 300].flatMap((used) =>
    scope("step", 0, 0, { heap_start: 0, heap_end: used }),
  );
  const page = await reportOf(
    t,
    trace(
      records.map((it) => ({ ...it, ts: undefined, dur: undefined })),
      HEAP,
    ),
  );
  assert.match(await textOf(page, ".notes"), /no timestamps/);
  assert.match(await textOf(page, ".names"), /^Record order/);
  assert.doesNotMatch(await textOf(page, ".names"), /throughput|latency/);
  await page.click(".card.peak");
  assert.match(await textOf(page, ".panel"), /in use 700 B .* at record 2/);
});

test("each open scope's row goes to that scope, even without timestamps", async (t) => {
  const records = ["outer", "inner"].map((name, depth) => ({ phase: "begin", name, depth }));
  const page = await reportOf(t, trace(records, { complete: false }));
  await page.click(".card.health");
  await page.getByRole("cell", { name: "outer" }).click();
  await page.getByRole("tab", { name: "Selection" }).click();
  assert.match(await textOf(page, ".panel"), /^outer /);
});

test("the axis reaches a counter's last line, and counters alone are drawn", async (t) => {
  const counted = (/** @type {number} */ value) => ({
    phase: "counter",
    name: "hits",
    op: "sum",
    value,
    ts: 2000 * value,
  });
  for (const scopes of [scope("step", 2000, 3000), []]) {
    const page = await reportOf(t, trace([...scopes, counted(1), counted(2), counted(3)]));
    const at = await spot(page, whole(2000, 6000), "Sum of hits", 5000, 1);
    assert.match(await tooltipAt(page, at), /hits 2 since/);
  }
});

test("late threads keep their tasks and gaps apart from their scopes", async (t) => {
  const [begin, end] = scope("step", 0, 1000, { tid: 2000 });
  const inside = [
    { phase: "task", name: "step", task_id: 7, tid: 2000, ts: 200 },
    { phase: "dropped", count: 12, tid: 2000, ts: 600 },
  ];
  const page = await reportOf(t, trace([begin, ...inside, end]));
  await page.getByLabel("Search").fill("step");
  await page.getByText("1 found").waitFor();
  const at = await spot(page, whole(0, 1000), "Threads after 1024: tasks and gaps", 600, 0.3);
  assert.match(await tooltipAt(page, at), /^12 records dropped/);
});

test("text sorts around empty cells, and by the value of its digits", async (t) => {
  const names = ["step10", undefined, "step9", undefined, "step100"];
  const scopes = names.flatMap((name, index) =>
    scope("", 10 * index, 10 * index + 5, { name, site: `a.c:${14 - 3 * index}` }),
  );
  const page = await reportOf(t, trace(scopes));
  await page.getByRole("button", { name: "site", exact: true }).first().click();
  assert.match(await textOf(page, ".panel table >> nth=0"), /step100 .* step9 .* step10 /);
});

test("ranks are grouped and lined up by the clock, and a group folds", async (t) => {
  const ranks = [0, 1].map((rank) => {
    const meta = { job: "j", rank, start_unix_ns: 1e9 + 5000 * rank };
    return saved(trace(scope(`of${rank}`, 0, 1000, { tid: 1 + rank }), meta));
  });
  const page = await open(t, written("report", ...ranks));
  assert.match(await tooltipAt(page, await spot(page, whole(0, 6000), "Thread 2", 5500)), /^of1/);
  await trackName(page, "rank 0").click();
  assert.match(await textOf(page, ".names"), /^Time rank 0 rank 1 Thread 2/);
});

test("a long run is merged, keeps its peak, and gives the command for full detail", async (t) => {
  if (isFirefox) return t.skip("its time goes into the command, so one browser is enough");
  const [SCOPES, PEAK] = [1_300_000, 777_777];
  const line = (/** @type {string} */ phase, /** @type {number} */ ts, more = "") =>
    `{"site":"a.c:1","phase":"${phase}","depth":0,"ring":0,"tid":1,"ts":${ts}${more}}\n`;
  const lines = Array.from({ length: SCOPES }, (_, index) => {
    const used =
      index % 1000 === 777 ? `,"heap_start":0,"heap_end":${index === PEAK ? 999 : 5}` : "";
    return line("task", 100 * index, `,"task_id":${index}${used}`);
  });
  const run = saved(trace([], HEAP) + lines.join(""));
  const page = await open(t, written("report", run));
  assert.match(
    await textOf(page, ".notes"),
    /^Merged to fit: whatever is shorter than \d+ ns is in blocks/,
  );
  await page.click(".card.peak");
  assert.match(await textOf(page, ".panel"), /in use 999 B .* task 777777 /);

  await page.evaluate((time) => location.assign(`#view=${time - 500},${time + 500}`), 100 * PEAK);
  await page.getByText("--from 77777us").waitFor();
  const view = await viewOf(page);
  assert.match(
    await tooltipAt(page, await spot(page, view, "Thread 1", 100 * PEAK, -0.1)),
    /^\d+ merged/,
  );
  const [, ...words] = (await textOf(page, ".notes code")).split(" ");
  const detailed = await open(t, written(...words), { hash: `#view=${view}` });
  assert.equal(await textOf(detailed, ".notes .merged"), "");
  const at = await spot(detailed, await viewOf(detailed), "Thread 1", 100 * PEAK);
  assert.match(await tooltipAt(detailed, at), /^task 777777 /);
});

test("an aiperf export has tiers, first tokens, its target and its ramp", async (t) => {
  /** @param {string} id @param {number} from @param {number} to In seconds. @param {object} [more] */
  const request = (id, from, to, more) =>
    JSON.stringify({
      metadata: {
        x_correlation_id: id,
        request_start_ns: 1e9 * (1 + from),
        request_end_ns: 1e9 * (1 + to),
        ...more,
      },
      metrics: { time_to_first_token: { value: 500, unit: "ms" } },
    });
  const child = { parent_correlation_id: "chat", agent_depth: 1 };
  const lines = [request("chat", 0, 4), request("helper", 1, 3, child), request("chat", 6, 10)];
  const page = await reportOf(t, `${lines.join("\n")}\n`, "-c", "3", "--ramp", "4.5");
  const at = (/** @type {number} */ seconds, row = 0, track = "Requests") =>
    spot(page, whole(0, 10e9), track, seconds * 1e9, row);

  const [pale, first, second, pause] = [
    await at(0.25, -0.35),
    await at(3.5),
    await at(9),
    await at(5.5, 0.06),
  ];
  assert.equal(await pixelAt(page, first), await pixelAt(page, second));
  assert.equal(await pixelAt(page, first), await pixelAt(page, pause));
  assert(![WHITE, await pixelAt(page, first)].includes(await pixelAt(page, pale)));
  const ramp = await at(4.5, -0.5, "Concurrency");
  // It is dashed.
  const dashes = [0, 2].map((down) => pixelAt(page, { x: Math.round(ramp.x), y: ramp.y + down }));
  assert((await Promise.all(dashes)).includes("28,34,48"));
  const target = await at(-0.07, 0.34, "Concurrency");
  assert.equal(await pixelAt(page, target), RED);

  assert.match(
    await tooltipAt(page, await at(2, 1)),
    /^helper .* first token 500 ms .*parent chat$/,
  );
  assert.match(await tooltipAt(page, await at(5, 1, "Concurrency")), /active 0 idle 1/);
  await page.getByLabel("Search").fill("helper");
  assert.equal(await textOf(page, "output"), "1 found");
});

test("a failed warm-up moves no marker, and idle conversations are no concurrency", async (t) => {
  /** @param {number} second @param {object} [metadata] @param {object} [more] */
  const request = (second, metadata, more) =>
    JSON.stringify({
      metadata: {
        x_correlation_id: `chat${second % 3}`,
        request_start_ns: 1e9 * (1 + second),
        request_end_ns: 1e9 * (1.5 + second),
        ...metadata,
      },
      metrics: { time_to_first_token: { value: 100, unit: "ms" } },
      ...more,
    });
  const failed = request(0, { benchmark_phase: "warmup" }, { error: { code: 503 } });
  const text = `${[failed, ...[4, 5, 6, 7, 8, 9].map((it) => request(it))].join("\n")}\n`;
  const page = await reportOf(t, text, "--ramp", "1");
  assert.match(await textOf(page, ".names"), /Concurrency (1 )?peak 1 /);
  const early = await reportOf(t, text, "--ramp", "1", "--from", "0.1s", "--to", "3s");
  assert.match(await textOf(early, ".notes"), /The ramp ends outside/);
  assert.doesNotMatch(await textOf(early, ".notes"), /first token/);
});

test("a run in summary mode has its tables, and says why there is no timeline", async (t) => {
  const page = await reportOf(t, trace([], { settings: { mode: "summary" } }));
  assert.match(await textOf(page, ".notes"), /^Summary mode .* --scope-stats-mode trace/);
  assert.equal(await page.locator("canvas").count(), 0);
});
