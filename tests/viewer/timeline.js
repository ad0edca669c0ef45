// Finds things on a report's timeline as a person would: by a track's name, and by time.

import assert from "node:assert/strict";
import { settled } from "./chromium.js";

/** @import { Page } from "playwright-core" */

/** The heights of a row of scopes, and of the margin above the first. */
const [ROW, MARGIN] = [18, 3];

/** Line 1, and then each record with what every line needs. @param {object[]} records @param {object} [meta] */
export function trace(records, meta) {
  const first = { version: 6, scopestats: 1, complete: true, fatal: false, dropped: 0, ...meta };
  const lines = [
    first,
    ...records.map((record) => ({ site: "a.c:1", ring: 0, tid: 1, ...record })),
  ];
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}

/** @param {string} name @param {number} from @param {number} to @param {object} [more] @param {object[]} inside */
export function scope(name, from, to, more, ...inside) {
  const own = { name, depth: 0, ...more };
  return [
    { ...own, phase: "begin", ts: from },
    ...inside,
    { ...own, phase: "end", ts: to, dur: to - from },
  ];
}

/** The URL's hash, once the page has written its last change. @param {Page} page */
export async function hashOf(page) {
  await settled(page);
  // Timers fire in order, so this one follows the page's.
  const hash = await page.evaluate(
    () => new Promise((done) => setTimeout(() => done(location.hash), 200)),
  );
  return new URLSearchParams(hash.slice(1));
}

/** The stretch in view, or nothing if that is everything. @param {Page} page */
export async function viewOf(page) {
  return (await hashOf(page)).get("view")?.split(",").map(Number) ?? [];
}

/** @param {Page} page @param {string} name */
export function trackName(page, name) {
  return page.locator(".names").getByRole("button", { name, exact: true });
}

/**
 * Where a time is on a row of a track, which is scrolled into sight.
 * @param {Page} page @param {number[]} view @param {string} track @param {number} time
 */
export async function spot(page, [from, to], track, time, row = 0) {
  const strip = trackName(page, track).locator("../..");
  await strip.scrollIntoViewIfNeeded();
  await settled(page);
  const [plot, own] = [await page.locator(".tracks").boundingBox(), await strip.boundingBox()];
  assert(plot && own);
  return {
    x: plot.x + ((time - from) / (to - from)) * plot.width,
    y: own.y + MARGIN + (row + 0.4) * ROW,
  };
}

/** The whole axis, as the page shows it at first. @param {number} start @param {number} end */
export function whole(start, end) {
  const margin = Math.max((end - start) * 0.008, (20 - (end - start)) / 2);
  return [start - margin, end + margin];
}

/** The text of what a selector finds, on one line. @param {Page} page @param {string} selector */
export async function textOf(page, selector) {
  await settled(page);
  return (await page.locator(selector).allInnerTexts()).join(" ").replace(/\s+/g, " ").trim();
}

/** @param {Page} page @param {{x: number, y: number}} at */
export async function tooltipAt(page, { x, y }) {
  await page.mouse.move(x, y);
  return textOf(page, ".tooltip:not([hidden])");
}

/** The timeline's pixel there, as `r,g,b`. @param {Page} page @param {{x: number, y: number}} at */
export async function pixelAt(page, at) {
  await settled(page);
  return page.locator(".tracks").evaluate((/** @type {HTMLCanvasElement} */ canvas, { x, y }) => {
    const { left, top } = canvas.getBoundingClientRect();
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy?.drawImage(
      canvas,
      -Math.floor((x - left) * devicePixelRatio),
      -Math.floor((y - top) * devicePixelRatio),
    );
    return String(copy?.getImageData(0, 0, 1, 1).data.slice(0, 3));
  }, at);
}

/** @param {Page} page @param {{x: number, y: number}} from @param {{x: number, y: number}} to */
export async function dragBetween(page, from, to) {
  await page.mouse.move(from.x, from.y);
  await page.mouse.down();
  await page.mouse.move(to.x, to.y, { steps: 2 });
  await page.mouse.up();
}

/** @param {number} found @param {number} wanted @param {number} within */
export function assertNear(found, wanted, within) {
  assert(Math.abs(found - wanted) <= within, `${found} is not within ${within} of ${wanted}`);
}
