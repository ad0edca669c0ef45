// Opens a page in the system's Chromium, for the tests and the benchmarks.

import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @import { Browser, BrowserContextOptions, Page } from "playwright-core" */

export function launch() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu"] });
}

/** Waits until what has been asked for is drawn. @param {Page} page */
export function settled(page) {
  return page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
}

/** @param {Page} page @param {number} width @param {number} height */
export async function resize(page, width, height) {
  await page.setViewportSize({ width, height });
  await page.waitForFunction(([x, y]) => innerWidth === x && innerHeight === y, [width, height]);
}

/** Only a hang takes this long. */
export const PATIENCE_MS = 120_000;

/** Whether it is a server's address, and not a path. @param {string} file */
const isServed = (file) => file.startsWith("http://");

export const VIEWPORT = { width: 1440, height: 900 };

/** @param {Browser} browser @param {string} file @param {BrowserContextOptions & {hash?: string}} options */
export async function visit(browser, file, { hash = "", ...options } = {}) {
  const page = await browser.newPage({ viewport: VIEWPORT, offline: !isServed(file), ...options });
  return { page, faults: await load(page, file, hash) };
}

/** In the page, once in each frame: whether it has had its toolbar for two frames. */
function isDrawn() {
  const isBuilt = document.readyState === "complete" && document.querySelector(".toolbar");
  const frames = Reflect.get(window, "framesWithToolbar") ?? 0;
  Reflect.set(window, "framesWithToolbar", isBuilt ? frames + 1 : 0);
  return frames >= 2;
}

/**
 * Returns a list that collects each console message, uncaught error, dialog and request
 * to anyone but the page's own server.
 * @param {Page} page @param {string} file @param {string} hash
 */
export async function load(page, file, hash) {
  const url = isServed(file) ? file : pathToFileURL(file).href;
  /** @type {string[]} */
  const faults = [];
  page.on("console", (message) => {
    // A live page shows these itself, and tests cause them.
    const isShown = isServed(file) && message.text().startsWith("Failed to load resource");
    if (!isShown) faults.push(`console: ${message.text()}`);
  });
  page.on("pageerror", (error) => faults.push(`error: ${error.stack}`));
  page.on("dialog", (dialog) => {
    faults.push(`dialog: ${dialog.message()}`);
    dialog.dismiss();
  });
  page.on("request", (request) => {
    const isOwn = request.url().split("#")[0] === url || /^(data|blob):/.test(request.url());
    const isServers = isServed(file) && request.url().startsWith(new URL("/", url).href);
    if (!isOwn && !isServers) faults.push(`request: ${request.url()}`);
  });
  page.setDefaultTimeout(PATIENCE_MS);
  const crashed = new Promise((_, reject) => page.once("pageerror", reject));
  // A served page may load itself again at any moment, which only these kinds of waiting survive.
  const started = page.goto(url + hash, { waitUntil: isServed(file) ? "commit" : "load" });
  await Promise.race([crashed, started.then(() => page.waitForFunction(isDrawn))]);
  return faults;
}
