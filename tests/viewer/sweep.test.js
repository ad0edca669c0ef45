// The page of `sweep` and `histogram`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { isFirefox, open, printed, saved, written } from "./browser.js";
import { settled } from "./chromium.js";
import { scope, textOf, trace } from "./timeline.js";

/** @import { Page } from "playwright-core" */

const NAME = '</script><img src=x>"';
/** `a` rises by one in each frame, from `x + 10 * y`. */
const MODEL = saved(
  `dt = 0.5\ntime = 25\nparameters = { x = 0, y = 0 }\nplaces.a = 'x + 10 * y'
  transitions = [{ outputs = { a = 1 }, rate = 1e9 }]\nmetrics = { '${NAME}' = 'a', twice = '2 * a' }`,
  "toml",
);
const ramp = written("sweep", MODEL, "--runs", "1000", "--range", "x=-0.5..9.5");

/** Returns the tooltip's words. @param {Page} page @param {string} kind @param {number} across @param {number} down */
async function pointAt(page, kind, across, down) {
  const box = await page.locator(`.${kind} canvas`).first().boundingBox();
  assert(box);
  await page.mouse.move(box.x + across * box.width, box.y + down * box.height);
  await settled(page);
  return (await page.locator(".tooltip").innerText()).replaceAll("\n", " ");
}

/** Red, green and blue added up. @param {Page} page @param {string} kind @param {number} across @param {number} down */
function lightness(page, kind, across, down) {
  /** @param {HTMLCanvasElement} canvas @param {number[]} at */
  const read = (canvas, [x, y]) => {
    // Reading a canvas more than once earns a warning.
    const pixel = new OffscreenCanvas(1, 1).getContext("2d");
    pixel?.drawImage(canvas, -Math.round(x * canvas.width), -Math.round(y * canvas.height));
    const [red, green, blue] = pixel?.getImageData(0, 0, 1, 1).data ?? [];
    return red + green + blue;
  };
  return page.locator(`.${kind} canvas`).first().evaluate(read, [across, down]);
}

/** @param {Page} page */
async function distributionTitles(page) {
  await settled(page);
  return page.locator(".distribution h2").allInnerTexts();
}

test("names stay text, and tooltips give each frame's figures", async (t) => {
  const page = await open(t, ramp);
  assert.deepEqual(await page.locator(".heatmap h2").allInnerTexts(), [NAME, "twice"]);
  const words = await pointAt(page, "heatmap", 0.5, 0.43);
  const [, frame, time, value, p5, p95] = (
    words.match(
      /^Frame (\d+), time (\S+) value (\d+) \d+ runs \(10%\) of 1,000 runs .* p5 (\d+) .* p95 (\d+)$/,
    ) ?? assert.fail(words)
  ).map(Number);
  assert.deepEqual([frame, time, p5, p95], [24, 12, 24, 33]);
  assert(p5 <= value && value <= p95);
  assert.match(await pointAt(page, "heatmap", 0.1, 0.1), / 0 runs \(0%\)/);
  assert.match(
    await pointAt(page, "distribution", 0.99, 0.5),
    /time 24.5 value 58 \d+ runs \(10%\)/,
  );
  await page.mouse.move(0, 0);
  await settled(page);
  assert(await page.locator(".tooltip").isHidden());
});

test("a picked frame, the bands and the theme come back with the hash", async (t) => {
  const page = await open(t, ramp);
  const shaded = await lightness(page, "heatmap", 0.5, 0.425);
  await pointAt(page, "heatmap", 0.5, 0.5);
  await page.mouse.down();
  await page.mouse.up();
  await page.keyboard.press("ArrowRight");
  assert.deepEqual(await distributionTitles(page), Array(2).fill("Frame 25, time 12.5"));
  assert.match(await pointAt(page, "distribution", 0.55, 0.5), /\(10%\) .* p5 25 /);
  await page.getByText("Bands only").click();
  await settled(page);
  assert((await lightness(page, "heatmap", 0.5, 0.425)) > shaded);
  await page.getByText("Theme").click();
  await page.waitForURL(/theme=dark&bands=1&frame=25/);

  const again = await open(t, ramp, { hash: new URL(page.url()).hash });
  assert.equal(await again.locator("html").getAttribute("data-theme"), "dark");
  assert.equal(await again.getByText("Bands only").getAttribute("aria-pressed"), "true");
  assert.equal((await distributionTitles(again))[0], "Frame 25, time 12.5");
  await again.keyboard.press("Escape");
  assert.equal((await distributionTitles(again))[0], "At the end, time 24.5");
});

test("the export has every metric, and a narrow window clips nothing", async (t) => {
  const page = await open(t, ramp, { viewport: { width: 400, height: 700 }, hash: "#frame=x" });
  assert(await page.locator("html").evaluate((it) => it.scrollWidth <= it.clientWidth));
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByText("Export").click(),
  ]);
  const png = readFileSync(await download.path());
  assert.equal(png.readUInt32BE(16), 1200 * (await page.evaluate(() => devicePixelRatio)));
  assert(png.readUInt32BE(20) > 2 * 300 && png.length > 30_000);
});

test("a surface stands out more where its mean grows, in either theme", async (t) => {
  const flags = "--runs 1 --grid 3 --range x=0..100 --range y=0..10 --surface twice";
  const file = written("sweep", MODEL, ...flags.split(" "));
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    const page = await open(t, file, { colorScheme });
    const rise =
      (await lightness(page, "surface", 0.85, 0.1)) - (await lightness(page, "surface", 0.1, 0.85));
    assert((colorScheme === "dark" ? rise : -rise) > 200);
    assert.equal(
      await pointAt(page, "surface", 0.85, 0.45),
      "The final mean of twice: 400 x 100 y 5",
    );
  }
});

/** What the page says of the first metric's frame, in the order of the table. @param {Page} page */
async function shownFigures(page) {
  const [title, foot] = [
    await distributionTitles(page),
    await textOf(page, ".distribution footer"),
  ];
  return `${title[0]}: ${foot}`;
}

/** The same, from each row of the table. @param {string} table @param {(count: string) => string} size */
function printedFigures(table, size) {
  const rows = table.split("\n").filter((line) => /^ +[\d,]+ {2}/.test(line));
  return rows.map((row) => {
    const [frame, time, count, mean, , p5, p25, p50, p75, p95] = row.trim().split(/ {2,}/);
    const figures = `mean ${mean} p5 ${p5} p25 ${p25} median ${p50} p75 ${p75} p95 ${p95}`;
    return [frame.replace(",", ""), `Frame ${frame}, time ${time}: ${size(count)} ${figures}`];
  });
}

/** @param {Page} page @param {string[][]} rows */
async function assertAsPrinted(page, rows) {
  for (const [frame, text] of rows) {
    await page.evaluate((hash) => location.assign(hash), `#frame=${frame}`);
    await page.getByRole("heading", { name: text.split(":")[0], exact: true }).waitFor();
    assert.equal(await shownFigures(page), text);
  }
}

test("of thousands of frames, each has its own figures, and they are the table's", async (t) => {
  const model = `dt = 0.01\ntime = 25\nplaces.a = 0\nmetrics.a = 'a'
    transitions = [{ outputs = { a = 1 }, rate = 9 }]`;
  const words = ["sweep", saved(model, "toml"), "--runs", "50"];
  const rows = printedFigures(printed(...words), (count) => `${count} runs`);
  assert.equal(rows.length, 11);
  const page = await open(t, written(...words));
  assert.match(await pointAt(page, "heatmap", 0.5, 0.5), /^Frame [\d,]+, time .* of 50 runs /);
  await assertAsPrinted(page, rows);

  await page.getByRole("slider").focus();
  await page.keyboard.press("Home");
  await page.keyboard.press("ArrowRight");
  assert.match(await shownFigures(page), /^Frame 1, time 0.01: 50 runs .* p95 \d$/);
});

test("where few runs reach the end, the distribution is that of most", async (t) => {
  // A run deadlocks when it has counted down from its own start.
  const model = `dt = 1\ntime = 200\nparameters.x = 0\nplaces.a = 'x'\nmetrics.a = 'a'
    transitions = [{ inputs = { a = 1 }, rate = 1e9 }]`;
  const file = written("sweep", saved(model, "toml"), "--runs", "100", "--range", "x=0..100");
  assert.match(
    await shownFigures(await open(t, file)),
    /^At time (49|5\d), the last with half of the runs: 5\d of 100 runs /,
  );
});

test("a histogram has exact figures beside a long tail, and says what it is of", async (t) => {
  const lengths = [3650, 3650, 3000, 9e8, 9e8 + 1];
  const scopes = lengths.flatMap((length, index) => scope("step", index, index + length));
  const run = saved(trace(scopes, { program: "app", pid: 7 }));
  const words = ["histogram", run, "--of", "dur", "--frames", "2", "--linear"];
  const page = await open(t, written(...words));
  assert.equal(await textOf(page, "h1"), "app pid 7: durations of all scopes and spans");
  assert.match(await shownFigures(page), /^Over the whole run: 5 samples .* median 3.65 µs /);
  const rows = printedFigures(printed(...words), (count) => `${count} samples`);
  assert.equal(rows.length, 2);
  await assertAsPrinted(page, rows);
});

test("one duration draws, with its unit", async (t) => {
  const page = await open(
    t,
    written("histogram", saved(trace(scope("a", 0, 1500))), "--of", "dur", "--frames", "1"),
  );
  assert.match(
    await pointAt(page, "heatmap", 0.5, 0.5),
    /1.5 µs 1 sample \(100%\) of 1 sample mean 1.50 µs/,
  );
});

// The tests' driver of Firefox does not reach into frames.
if (!isFirefox) {
  test("a page works in a notebook's sandboxed frame, which has no URL to change", async (t) => {
    const text = readFileSync(ramp, "utf8").replaceAll("&", "&amp;").replaceAll('"', "&quot;");
    const frame = `<iframe sandbox="allow-scripts" width="1000" height="700" srcdoc="${text}">`;
    const page = await open(t, saved(`<p class="toolbar">A cell</p>${frame}`, "html"));
    const inside = page.frameLocator("iframe");
    await inside.locator(".heatmap canvas").first().click();
    await inside
      .locator(".distribution h2", { hasText: /^Frame/ })
      .first()
      .waitFor();
    // Timers fire in order, so the URL's has had its turn by then.
    await inside.locator("body").evaluate(() => new Promise((done) => setTimeout(done, 200)));
  });
}
