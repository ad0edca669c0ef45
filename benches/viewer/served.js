// Prints how soon a served report has the detail of a zoom, or a live run's latest scope, as JSON.
//
// Usage: node served.js SCOPESTATS zoom TRACE TIMES
//        node served.js SCOPESTATS follow WATCHED FOLDER TIMES EARLIER_STEPS

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { launch, visit } from "../../tests/viewer/chromium.js";
import { startServer } from "../../tests/viewer/server.js";
import { startWatched } from "../../tests/viewer/watched.js";

/** @import { Page } from "playwright-core" */

/** About how many records are in view. The second is near the most that is fetched. */
const SIZES = [10_000, 100_000];
/** The watched program's steps in each millisecond, of five records each. */
const HUM = 20;
const NO_TIMEOUT = { timeout: 0 };

/** @param {number} pid */
function peakMib(pid) {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}

/**
 * From a change of the view until its detail has been drawn. It is nothing where the run is too dense.
 * @param {number[]} view @returns {Promise<number | undefined>}
 */
async function millisecondsToDetail(view) {
  const frame = () => new Promise(requestAnimationFrame);
  const words = () => document.querySelector(".detail")?.textContent ?? "";
  const start = performance.now();
  location.hash = `view=${view}`;
  await new Promise((done) => addEventListener("hashchange", done, { once: true }));
  do await frame();
  while (words().startsWith("Fetching"));
  // The tracks are drawn in the frame after they are chosen.
  await frame();
  await new Promise((done) => setTimeout(done));
  return words() === "Full detail" ? performance.now() - start : undefined;
}

/** Arrays and all. @param {Page} page */
async function heapMib(page) {
  const session = await page.context().newCDPSession(page);
  await session.send("HeapProfiler.collectGarbage");
  const usage = await session.send("Runtime.getHeapUsage");
  return (usage.usedSize + (Reflect.get(usage, "backingStorageSize") ?? 0)) / 2 ** 20;
}

/** @param {string} trace @param {string} times */
async function zoom(trace, times) {
  const summary = execFileSync(program, ["summary", "--json", trace], { encoding: "utf8" });
  const [{ records, duration_ns: length }] = JSON.parse(summary).status.runs;
  const began = performance.now();
  const server = await startServer(program, [trace]);
  const startSeconds = (performance.now() - began) / 1000;
  const { page, faults } = await visit(browser, server.url);
  const firstMib = await heapMib(page);
  /** @type {Record<number, (number | undefined)[]>} */
  const milliseconds = {};
  for (const size of SIZES) {
    milliseconds[size] = [];
    for (let time = 0; time < Number(times); time++) {
      const from = (length * (time + size / SIZES[1] / 2)) / Number(times);
      const view = [from, from + (length * size) / records].map(Math.round);
      milliseconds[size].push(await page.evaluate(millisecondsToDetail, view));
    }
  }
  const memory = { serverMib: peakMib(server.pid), firstMib, pageMib: await heapMib(page) };
  await server.stop();
  return { faults, startSeconds, milliseconds, ...memory };
}

/** @param {string} watched @param {string} folder @param {string} times @param {string} earlier */
async function follow(watched, folder, times, earlier) {
  const run = await startWatched(watched, folder, ["--scope-stats-format", "compact"]);
  await run.tell("work", "earlier", Number(earlier));
  await run.tell("hum", "steady", HUM);
  const server = await startServer(program, [folder]);
  const { page, faults } = await visit(browser, server.url, { hash: "#panel=Summary" });
  await page.locator(".condition", { hasText: /^Running\s*$/ }).waitFor(NO_TIMEOUT);
  /** @param {string} name */
  const isShown = (name) => document.querySelector(".panel")?.textContent?.includes(name);
  /** @type {Record<string, number[]>} */
  const milliseconds = { whole: [], latest: [] };
  for (const [view, delays] of Object.entries(milliseconds)) {
    if (view === "latest") {
      await page.getByRole("button", { name: "Latest" }).click();
      const { x = 0, y = 0, width = 0 } = (await page.locator(".tracks").boundingBox()) ?? {};
      await page.mouse.move(x + width - 1, y + 5);
      await page.mouse.wheel(0, -1000);
    }
    for (let time = 0; time < Number(times); time++) {
      // So that the marks fall at any moment between two updates.
      await page.waitForTimeout((time * 37) % 200);
      const [name, start] = [`${view}-${time}.`, performance.now()];
      await run.tell("work", name, 1);
      await page.waitForFunction(isShown, name, NO_TIMEOUT);
      delays.push(performance.now() - start);
    }
  }
  const serverMib = peakMib(server.pid);
  await Promise.all([run.kill(), server.stop()]);
  return { faults, milliseconds, serverMib };
}

const [program, mode, ...words] = process.argv.slice(2);
const browser = await launch();
const { faults, ...figures } = await (mode === "zoom"
  ? zoom(words[0], words[1])
  : follow(words[0], words[1], words[2], words[3]));
await browser.close();
if (faults.length > 0) throw new Error(faults.join("\n"));
console.log(JSON.stringify(figures));
