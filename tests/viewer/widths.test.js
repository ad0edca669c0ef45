// Nothing that identifies or measures is cut, at any width. Every tab is tried, so a new panel is too.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { isFirefox, open, saved, written } from "./browser.js";
import { resize } from "./chromium.js";
import { cutInPicture, cutText, labelsOfTracks, watchText } from "./cut.js";
import { scope, spot, tooltipAt, trace, whole } from "./timeline.js";

/** @import { Page } from "playwright-core" */

/** Each is the least of a layout. Firefox takes the two ends. */
const WIDTHS = isFirefox ? [375, 1280] : [375, 701, 1100, 1280];
/** They differ only in the middle, or at the end. */
const NAMES = [
  [128, "const"],
  [256, "const"],
  [256, "volatile"],
].map(
  ([size, end]) =>
    `void runtime::kernels::detail::Gemm<std::complex<float>, Layout::RowMajor, ${size}, std::allocator<std::complex<float>>>::launch(Arguments const&) ${end}`,
);
const [RING, POOL] = [
  "staging_buffers_of_the_first_device",
  "blocks_of_the_key_value_cache_on_host",
];

/** A run that died, with something of every kind under long names. @param {number} rank */
function deadRun(rank) {
  const site = "a_source_file_with_a_rather_long_name_of_its_own.cpp:12345";
  const records = NAMES.flatMap((name, index) => {
    const [ts, used] = [1e9 * index, (index + 1) * 2 ** 30];
    const own = { name, site, thread: NAMES[0], [`${RING}_start`]: 0, [`${RING}_end`]: used };
    const call = { ...own, _resource: POOL, _seq: index, _block: index, _size: 123_456_789 };
    const task = { ...own, phase: "task", depth: 1, ts: ts + 2e8, task_id: 8_589_935_000 + index };
    const inside = [task, { ...call, phase: index < 2 ? "alloc" : "failed", ts: ts + 3e8 }];
    return [
      { phase: "span_begin", name, span_id: index + 1, parent_id: 0, ts },
      { phase: "counter", name, op: "sum", value: 1e15, ts },
      ...scope(
        name,
        ts,
        ts + 9e8,
        own,
        ...scope(name, ts + 1e8, ts + 8e8, { ...own, depth: 1 }, ...inside),
      ),
      { phase: "span_end", span_id: index + 1, ts: ts + 9e8 },
    ];
  });
  records.push({ phase: "begin", name: NAMES[2], site, depth: 0, ts: 3e9 });
  const meta = {
    scopestats: 2,
    program: "a_program_whose_name_says_all_that_it_does_and_more",
    job: "j",
    rank,
    complete: rank > 0,
    fatal: rank === 0,
    fatal_reason: rank === 0 ? NAMES[1] : undefined,
    resources: [
      { name: RING, kind: "ring", unit: "bytes", rules: { release: "scope" } },
      { name: POOL, kind: "pool", unit: "bytes", rules: { allocator: "first-fit" } },
    ],
    [`${RING}_max`]: [2 ** 35],
    [`${POOL}_max`]: [300_000_000],
  };
  return saved(trace(records, meta));
}

function requests() {
  const request = (/** @type {number} */ second) => ({
    metadata: {
      x_request_id: `0c9f1c1e-54f5-4a6b-9d0e-3c1f5d7a000${second}`,
      x_correlation_id: `7d3b8a52-90c4-4f7e-8a11-6b2e4c9d000${second % 2}`,
      request_start_ns: 1e9 * (1 + second),
      request_end_ns: 1e9 * (2.5 + second),
    },
    metrics: { time_to_first_token: { value: 123.4, unit: "ms" } },
  });
  return saved([0, 1, 2, 3].map((it) => `${JSON.stringify(request(it))}\n`).join(""));
}

/** What is cut, and where: at each width, with each tab, and in the saved picture. @param {Page} page @param {string} saver */
async function cutAnywhere(page, saver) {
  /** @type {string[]} */
  const found = [];
  /** @param {string} where @param {string[]} texts */
  const note = (where, texts) => found.push(...texts.map((text) => `${where}: ${text}`));
  await watchText(page);
  for (const width of WIDTHS) {
    // Tall, so that the timeline draws most of its tracks.
    await resize(page, width, 1600);
    note(`${width} px`, await cutText(page));
    for (const name of await page.getByRole("tab", { selected: false }).allInnerTexts()) {
      await page.getByRole("tab", { name, exact: true }).dispatchEvent("click");
      note(`${width} px, ${name}`, await cutText(page));
    }
  }
  await resize(page, WIDTHS[0], 700);
  note("the picture", await cutInPicture(page, saver));
  await page.keyboard.press("?");
  note("the help", await cutText(page));
  return found;
}

const fixture = fileURLToPath(new URL("../fixtures/scope_stats.jsonl", import.meta.url));
/** @type {Record<string, () => string[]>} */
const REPORTS = {
  "a dead job with long names": () => [deadRun(0), deadRun(1)],
  "a healthy run": () => [fixture],
  requests: () => [requests(), "-c", "2", "--ramp", "1"],
};
for (const [name, words] of Object.entries(REPORTS)) {
  test(`no text is cut in the report of ${name}`, async (t) => {
    const hash = "#pick=0,0&range=0,2000000000";
    const page = await open(t, written("report", ...words()), { hash });
    assert.deepEqual(await cutAnywhere(page, "PNG"), []);
  });
}

test("bars tell long names apart, and a tooltip has the whole name", async (t) => {
  const scopes = NAMES.flatMap((name, index) => scope(name, 1000 * index, 1000 * (index + 1)));
  const page = await open(t, written("report", saved(trace(scopes))));
  await watchText(page);
  for (const width of [1280, 375]) {
    await resize(page, width, 800);
    const labels = (await labelsOfTracks(page)).filter((it) => it.includes("…"));
    assert.match(labels.join("|"), /^[^|]*128[^|]*\|[^|]*const\|[^|]*volatile$/);
  }
  const tooltip = await tooltipAt(page, await spot(page, whole(0, 3000), "Thread 1", 2500));
  assert(tooltip.startsWith(NAMES[2]));
  assert.deepEqual(await cutText(page), []);
});

test("no text is cut on the page of a sweep or a surface", async (t) => {
  const [x, y] = [RING, POOL];
  const model = `dt = 1\ntime = 9\nparameters = { ${x} = 0, ${y} = 0 }\nplaces.a = '${x} + ${y}'
    transitions = [{ outputs = { a = 1 }, rate = 0.01 }]\nmetrics = { '${NAMES[0]}' = '1e3 * a' }`;
  const ranges = [x, y].flatMap((it) => ["--range", `${it}=0..1e6`]);
  for (const more of [[], ["--grid", "3", "--surface", NAMES[0]]]) {
    const file = written("sweep", saved(model, "toml"), "--runs", "20", ...ranges, ...more);
    assert.deepEqual(await cutAnywhere(await open(t, file), "Export"), []);
  }
});

test("the search for cut text finds each kind", async (t) => {
  const page = await open(t, written("report", fixture));
  await watchText(page);
  await page.evaluate(() => {
    const styles = {
      clipped: "width: 9px; overflow: hidden",
      low: "height: 4px; overflow: hidden",
      away: "position: fixed; top: 0; left: 100vw",
    };
    for (const [textContent, style] of Object.entries(styles)) {
      document.body.append(Object.assign(document.createElement("div"), { textContent, style }));
    }
    const context = document.body.appendChild(document.createElement("canvas")).getContext("2d");
    context?.clearRect(0, 0, 1, 1);
    for (const [text, x] of Object.entries({ whole: 9, over: 12, "cut…": 99, edge: 295 })) {
      context?.fillText(text, x, 50);
    }
  });
  assert.deepEqual(await cutText(page), ["over", "cut…", "edge", "clipped", "low", "away"]);
});
