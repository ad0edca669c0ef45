// What the browser tests share. `SCOPESTATS_PROGRAM` names the command. With
// `SCOPESTATS_BROWSER=firefox`, pages open in Firefox at a pixel ratio of 2, and otherwise in Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { launch, visit } from "./chromium.js";
import * as firefox from "./firefox.js";

const program = process.env.SCOPESTATS_PROGRAM ?? "scopestats";
const folder = mkdtempSync(join(tmpdir(), "scopestats-viewer-"));
const downloads = join(folder, "downloads");
mkdirSync(downloads);
export const isFirefox = process.env.SCOPESTATS_BROWSER === "firefox";
const browser = await (isFirefox ? firefox.launch(downloads) : launch());
/** For the pages that Firefox can't emulate. @type {ReturnType<typeof launch> | undefined} */
let chromium;
let files = 0;

after(async () => {
  await Promise.all([browser.close(), (await chromium)?.close()]);
  rmSync(folder, { recursive: true });
});

/** A path that nothing else uses. @param {string} extension */
export function freshPath(extension) {
  return join(folder, `${files++}.${extension}`);
}

/** Returns the file's path. @param {string} text */
export function saved(text, extension = "jsonl") {
  const path = freshPath(extension);
  writeFileSync(path, text);
  return path;
}

/** What the command prints. @param {string[]} words */
export function printed(...words) {
  return execFileSync(program, words, { stdio: "pipe", encoding: "utf8" });
}

/** Runs the command with `-o`, and returns the path of its page. @param {string[]} words */
export function written(...words) {
  const path = freshPath("html");
  execFileSync(program, [...words, "-o", path], { stdio: "pipe" });
  return path;
}

/** @param {string} file @param {Parameters<typeof visit>[2]} [options] */
async function visitAtRatio2(file, options) {
  const own = { deviceScaleFactor: 2, ...options };
  if (!firefox.canEmulate(own)) {
    chromium ??= launch();
    return visit(await chromium, file, own);
  }
  const visited = await visit(browser, file, own);
  firefox.announceDownloads(visited.page, downloads, () => freshPath("png"));
  return visited;
}

/**
 * The test fails if the page logs anything, throws, opens a dialog or makes a request.
 * @param {import("node:test").TestContext} test @param {string} file
 * @param {Parameters<typeof visit>[2]} [options]
 */
export async function open(test, file, options) {
  const { page, faults } = await (isFirefox
    ? visitAtRatio2(file, options)
    : visit(browser, file, options));
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  return page;
}
