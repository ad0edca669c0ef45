// The page of `serve MODEL`, through the real server.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { freshPath, isFirefox, open, printed, saved, served } from "./browser.js";
import { PATIENCE_MS, resize, settled } from "./chromium.js";
import { cutText, watchText } from "./cut.js";

/** @import { Page } from "playwright-core" */

const CHROMIUM_ONLY = { skip: isFirefox };
const NAME = `it's <b>"noise"`;
/** `level` stays at `x + 10 * y + z`. @param {number} [tens] */
const modelText = (tens = 10) => `dt = 1\ntime = 20\nsample = "all"\nplaces.a = 0
  parameters = { x = 0, y = 0, z = 0 }\ntransitions = [{ outputs = { a = 1 }, rate = "x / 50" }]
  metrics = { level = "x + ${tens} * y + z", ${JSON.stringify(NAME)} = "a / 3" }`;
const MODEL = saved(modelText(), "toml");
const ONE = ["--range", "x=0..8"];
const THREE = [...ONE, "--range", "y=1..3", "--range", "z=100..300", "--grid", "3"];

/** @param {Page} page @param {string} selector */
async function until(page, selector) {
  await page.waitForSelector(selector, { state: "attached" });
  await settled(page);
}

/** The mean of the first metric, once the selection is done. @param {Page} page */
async function level(page) {
  await until(page, "main[aria-busy=false]:not(.stale)");
  return Number(await page.locator(".figures dd").first().innerText());
}

/** @param {Page} page */
const surfaceDone = (page) => until(page, "#surface[aria-busy=false]:not(.stale)");
/** @param {Page} page */
const values = (page) => page.locator(".slider .value").allInnerTexts();
/** @param {Page} page @param {string} name */
const thumb = (page, name) => page.getByRole("slider", { name, exact: true });

/** @param {Page} page @param {string} name The button's. */
async function copiedBy(page, name) {
  await page.locator("#copied").evaluate((it) => it.replaceChildren());
  await page.getByRole("button", { name }).click();
  return page.locator("#copied code").innerText();
}

/** Runs a copied command in a shell. @param {string} command @param {string} more */
function pasted(command, more) {
  const script = `scopestats() { "\${SCOPESTATS_PROGRAM:-$(which scopestats)}" "$@"; }; ${command} ${more}`;
  return execFileSync("sh", ["-c", script], { stdio: "pipe", encoding: "utf8" });
}

/** @param {string} command */
function pageOf(command) {
  const path = freshPath("html");
  pasted(command, `-o '${path}'`);
  return path;
}

/** @param {Page} page */
async function savedPage(page) {
  const click = page.getByRole("button", { name: "Save page" }).click();
  const [download] = await Promise.all([page.waitForEvent("download"), click]);
  return saved(readFileSync(await download.path(), "utf8"), "html");
}

/** The figure in an offline page. @param {string} path */
function figureIn(path) {
  const [, base64] = readFileSync(path, "utf8").match(/gzip;base64">(.*?)</) ?? assert.fail();
  return JSON.parse(gunzipSync(Buffer.from(base64, "base64")).subarray(0, -4).toString());
}

/**
 * Forwards another port to the server, as ssh does.
 * @param {import("node:test").TestContext} t @param {string} url
 */
async function tunnelTo(t, url) {
  /** @type {Set<import("node:net").Socket>} */
  const sockets = new Set();
  let isUp = true;
  const listener = createServer((near) => {
    if (!isUp) return near.destroy();
    const ends = [near, connect(Number(new URL(url).port), "127.0.0.1")];
    for (const [index, end] of ends.entries()) {
      sockets.add(end);
      end.on("error", () => {}).on("close", () => ends[1 - index].destroy());
      end.pipe(ends[1 - index]);
    }
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  /** @param {boolean} up */
  const setUp = (up) => {
    isUp = up;
    if (!up) for (const socket of sockets) socket.destroy();
  };
  t.after(() => {
    setUp(false);
    listener.close();
  });
  const { port } = /** @type {import("node:net").AddressInfo} */ (listener.address());
  return { url: `http://localhost:${port}/${new URL(url).search}`, setUp };
}

test("keys and the mouse move a slider to a range or a point, and the URL keeps it", async (t) => {
  const { url } = await served(t, MODEL, ...ONE, "--runs", "200");
  const page = await open(t, url);
  assert(Math.abs((await level(page)) - 4) < 0.1);
  assert.deepEqual(await values(page), ["0 to 8"]);
  assert.deepEqual(await page.locator(".heatmap h2").allInnerTexts(), ["level", NAME]);
  assert.match(await page.locator("#status").innerText(), /^200 runs on the CPU, at \S+ runs\/s$/);
  assert(await page.locator(".map").isHidden());

  await thumb(page, "x to").press("ArrowLeft");
  assert.deepEqual(await values(page), ["0 to 7.9"]);
  const track = (await page.locator(".track").boundingBox()) ?? assert.fail();
  /** A thumb's middle stops 8 pixels from each end. @param {number} value @returns {[number, number]} */
  const at = (value) => [track.x + 8 + (value / 8) * (track.width - 16), track.y + 12];
  await page.mouse.move(...at(0));
  await page.mouse.down();
  await page.mouse.move(...at(2), { steps: 5 });
  await page.mouse.up();
  await page.mouse.click(...at(6));
  assert.deepEqual(await values(page), ["2 to 6"]);
  await thumb(page, "x from").press("End");
  assert.deepEqual([await values(page), await level(page)], [["8"], 8]);
  await page.getByRole("checkbox").uncheck();
  await thumb(page, "x").press("ArrowLeft");
  assert.deepEqual([await values(page), await level(page)], [["7.9"], 7.9]);
  assert.match(await page.locator(".distribution h2").first().innerText(), /^At the end/);
  await page.waitForFunction(() => location.hash === "#p.x=7.9");

  await page.evaluate(() => location.assign("#p.x=99&p.other=1&metric=none&frame=3"));
  await page.waitForFunction(() => document.querySelector(".value")?.textContent === "8");
  assert.equal(await level(page), 8);
  assert.match(await page.locator(".distribution h2").first().innerText(), /^Frame 3,/);
});

test("the copied command writes the saved page, byte for byte", CHROMIUM_ONLY, async (t) => {
  const flags = ["--set", "y=2", "--seed", "7", "--dt", "0.5", "--time", "9", "--sample", "active"];
  const { url } = await served(t, MODEL, ...ONE, ...flags, "--runs", "600", "--backend", "cpu");
  const page = await open(t, url, {
    hash: "#p.x=0.3..7.7",
    permissions: ["clipboard-read", "clipboard-write"],
  });
  await level(page);
  const [command, file] = [await copiedBy(page, "Copy command"), await savedPage(page)];
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), command);
  assert.match(command, / --range x=0.3..7.7 --runs 600 /);
  assert(readFileSync(file).equals(readFileSync(pageOf(command))));
  assert(!readFileSync(file, "utf8").includes("/live/"));
  assert.equal(await (await open(t, file)).locator(".heatmap").count(), 2);
});

test(
  "the surface has chosen axes, and a click on it moves the sliders",
  CHROMIUM_ONLY,
  async (t) => {
    const { url } = await served(t, MODEL, ...THREE, "--runs", "120", "--surface", NAME);
    const page = await open(t, url);
    await surfaceDone(page);
    assert.equal(await page.locator(".surface h2").innerText(), `The final mean of ${NAME}`);
    assert.equal(await page.locator("#surface-status").innerText(), "3 by 3 points of 120 runs");
    await level(page);
    const offline = figureIn(await savedPage(page));
    assert.deepEqual(
      offline.surface,
      figureIn(pageOf(await copiedBy(page, "Copy its command"))).surface,
    );
    assert.deepEqual(offline.charts, figureIn(pageOf(await copiedBy(page, "Copy command"))).charts);

    await page.getByLabel("Metric").selectOption("level");
    await page.getByLabel("Across").selectOption("z");
    await page.getByLabel("Up", { exact: true }).selectOption("z");
    await surfaceDone(page);
    const { surface } = JSON.parse(pasted(await copiedBy(page, "Copy its command"), "--json"));
    assert.deepEqual([surface.x.parameter, surface.y.parameter], ["y", "z"]);
    assert.deepEqual(surface.means[2], [314, 324, 334]);

    await page.locator(".surface canvas").click({ position: { x: 45, y: 15 } });
    assert.deepEqual(await values(page), ["0 to 8", "1", "300"]);
    assert(Math.abs((await level(page)) - 314) <= 1);
    await page.waitForFunction(() => location.hash.includes("p.y=1&p.z=300"));
    await page.reload();
    await surfaceDone(page);
    assert.deepEqual(await values(page), ["0 to 8", "1", "300"]);
    assert.equal(await page.getByLabel("Across").inputValue(), "y");

    await watchText(page);
    for (const width of [375, 861]) {
      await resize(page, width, 900);
      await settled(page);
      assert.deepEqual(await cutText(page), []);
    }
  },
);

test("saving the file reloads it, and its mistakes show in the page", CHROMIUM_ONLY, async (t) => {
  const file = saved(modelText(), "toml");
  const { url } = await served(t, file, ...ONE, "--set", "y=1", "--runs", "30");
  const page = await open(t, url, { hash: "#p.x=2" });
  assert.equal(await level(page), 12);
  /** @param {RegExp} text */
  const problem = (text) => page.locator("#problem", { hasText: text }).waitFor();

  writeFileSync(file, modelText().replace("x / 50", "<b> / 50"));
  await problem(/^line 6: /);
  assert.equal(await page.locator("main.stale .heatmap").count(), 2);
  await page.reload();
  await problem(/^line 6: /);
  rmSync(file);
  await problem(/No such file/);
  renameSync(saved(modelText(20), "toml"), file);
  assert.equal(await level(page), 22);
  assert(await page.locator("#problem").isHidden());

  // This mistake is only in some selections.
  renameSync(saved(modelText().replace("x / 50", "x - 3"), "toml"), file);
  await problem(/is negative/);
  await thumb(page, "x").press("End");
  assert.equal(await level(page), 18);
  assert(await page.locator("#problem").isHidden());
});

test("through a tunnel that breaks, the old picture waits, dimmed", CHROMIUM_ONLY, async (t) => {
  const tunnel = await tunnelTo(t, (await served(t, MODEL, ...ONE, "--runs", "30")).url);
  const page = await open(t, tunnel.url, { hash: "#p.x=2" });
  assert.equal(await level(page), 2);
  tunnel.setUp(false);
  await until(page, "#connection");
  await thumb(page, "x").press("End");
  await page.waitForFunction(
    () => getComputedStyle(document.querySelector("main") ?? document.body).opacity === "0.4",
  );
  assert.equal(await page.locator(".figures dd").first().innerText(), "2");
  assert(await page.getByRole("button", { name: "Copy command" }).isDisabled());
  tunnel.setUp(true);
  assert.equal(await level(page), 8);
  await page.waitForSelector("#connection", { state: "detached" });
});

test("a server that falls silent is shown, until it answers again", CHROMIUM_ONLY, async (t) => {
  const { url, pid } = await served(t, MODEL, ...ONE, "--runs", "30");
  const page = await open(t, url, { hash: "#p.x=2" });
  assert.equal(await level(page), 2);
  process.kill(pid, "SIGSTOP");
  try {
    await thumb(page, "x").press("End");
    await page.locator("#connection", { hasText: "is not answering" }).waitFor();
  } finally {
    process.kill(pid, "SIGCONT");
  }
  assert.equal(await level(page), 8);
  await page.waitForSelector("#connection", { state: "detached" });
});

test("more tabs than a browser has connections each refine their own", CHROMIUM_ONLY, async (t) => {
  const { url } = await served(
    t,
    MODEL,
    ...ONE,
    "--runs",
    "4e9",
    "--time",
    "2",
    "--threads",
    "1",
    "--backend",
    "cpu",
  );
  const first = await open(t, url, { hash: "#p.x=0", viewport: { width: 400, height: 300 } });
  // A page's own tabs share its connections.
  const addresses = [1, 2, 3, 4, 5, 6].map((x) => `${url}#p.x=${x}`);
  await first.evaluate((all) => void all.map((it) => window.open(it)), addresses);
  const context = first.context();
  context.setDefaultTimeout(PATIENCE_MS);
  while (context.pages().length < 7) await context.waitForEvent("page");
  const means = [];
  for (const tab of context.pages()) {
    const mean = tab.locator("main:not(.stale) .figures dd").first();
    means.push(await mean.innerText());
  }
  assert.deepEqual(means.sort(), [..."0123456"]);
  const runs = await first
    .locator("progress")
    .evaluate((/** @type {HTMLProgressElement} */ it) => it.value);
  await first.waitForFunction((it) => Number(document.querySelector("progress")?.value) > it, runs);
});

test("a scenario's parameters have sliders, whole where they must be", CHROMIUM_ONLY, async (t) => {
  const file = fileURLToPath(new URL("../fixtures/jobs.yaml", import.meta.url));
  const flags = ["--scenario", "code", "--time", "1", "--runs", "30"];
  const { url } = await served(
    t,
    file,
    ...flags,
    "--range",
    "jobs=1..4",
    "--range",
    "growth=0..1",
    "--grid",
    "2",
  );
  const page = await open(t, url, { hash: "#p.jobs=2.2&p.growth=0.5" });
  await thumb(page, "jobs").press("ArrowRight");
  assert.deepEqual(await values(page), ["3", "0.5"]);
  await level(page);
  await surfaceDone(page);
  const direct = printed(
    "sweep",
    file,
    ...flags,
    "--set",
    "jobs=3",
    "--set",
    "growth=0.5",
    "--json",
  );
  const copied = pasted(await copiedBy(page, "Copy command"), "--json");
  assert.deepEqual(JSON.parse(copied).metrics, JSON.parse(direct).metrics);
  const command = await copiedBy(page, "Copy command");
  assert.deepEqual(figureIn(await savedPage(page)).charts, figureIn(pageOf(command)).charts);
});
