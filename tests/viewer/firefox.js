// Starts the system's Firefox, which Playwright drives over WebDriver BiDi.

import { execFileSync } from "node:child_process";
import { readdirSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import playwright from "playwright-core";
import { VIEWPORT } from "./chromium.js";

/** @import { Browser, BrowserContextOptions, Page } from "playwright-core" */

/** Beyond what Playwright turns off. No name is looked up, so what this list misses goes nowhere. */
const NO_NETWORK = {
  "app.normandy.enabled": false,
  "app.update.enabled": false,
  "browser.region.network.url": "",
  "browser.region.update.enabled": false,
  "dom.push.connection.enabled": false,
  "extensions.blocklist.enabled": false,
  "extensions.systemAddon.update.enabled": false,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "network.trr.mode": 5,
  "services.settings.server": "data:,#remote-settings-dummy/v1",
  "telemetry.fog.test.localhost_port": -1,
  "toolkit.telemetry.enabled": false,
  "toolkit.telemetry.server": "",
  "toolkit.telemetry.unified": false,
};

/** @param {string} downloads The folder for them. */
export function launch(downloads) {
  return playwright._bidiFirefox.launch({
    executablePath: execFileSync("sh", ["-c", "command -v firefox"]).toString().trim(),
    // Firefox then stops rather than connect to anything but this machine.
    env: { ...process.env, MOZ_DISABLE_NONLOCAL_CONNECTIONS: "1" },
    firefoxUserPrefs: {
      ...NO_NETWORK,
      "browser.download.alwaysOpenPanel": false,
      "browser.download.dir": downloads,
      "browser.download.folderList": 2,
    },
    downloadsPath: downloads,
  });
}

/** Playwright can give Firefox no finger and no dark system. @param {BrowserContextOptions} options */
export function canEmulate({ viewport, colorScheme = "light", deviceScaleFactor, ...others }) {
  return colorScheme === "light" && deviceScaleFactor === 2 && Object.keys(others).length === 0;
}

/** A new window costs more than most tests do, so each is used again. @type {Page[]} */
const idle = [];

/** An empty page at a pixel ratio of 2. @param {Browser} browser @param {BrowserContextOptions} options */
export async function borrowPage(browser, { viewport }) {
  const page = idle.pop() ?? (await browser.newPage({ viewport: VIEWPORT, deviceScaleFactor: 2 }));
  await page.setViewportSize(viewport ?? VIEWPORT);
  // Keys go to the window that has the focus.
  await page.bringToFront();
  return page;
}

/** @param {Page} page */
export async function returnPage(page) {
  for (const event of ["console", "pageerror", "dialog", "request"]) page.removeAllListeners(event);
  await page.mouse.move(0, 0);
  await page.goto("about:blank");
  idle.push(page);
}

/**
 * Playwright misses Firefox's downloads of blobs, so this gives the page its `download` events,
 * until the function that it returns is called.
 * @param {Page} page @param {string} downloads @param {() => string} freshPath
 */
export function announceDownloads(page, downloads, freshPath) {
  const emitter = /** @type {import("node:events").EventEmitter} */ (/** @type {unknown} */ (page));
  const timer = setInterval(() => {
    if (emitter.listenerCount("download") === 0) return;
    // A file is empty until its `.part` is whole and takes its place.
    const isWhole = (/** @type {string} */ name) =>
      !name.endsWith(".part") && statSync(join(downloads, name), { throwIfNoEntry: false })?.size;
    for (const name of readdirSync(downloads).filter(isWhole)) {
      const path = freshPath();
      renameSync(join(downloads, name), path);
      emitter.emit("download", { path: async () => path, suggestedFilename: () => name });
    }
  }, 50);
  timer.unref();
  return () => clearInterval(timer);
}
