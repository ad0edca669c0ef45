// What the browser tests share. `SCOPESTATS_PROGRAM` names the command. With
// `SCOPESTATS_BROWSER=firefox`, pages open in Firefox at a pixel ratio of 2, and otherwise in Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { launch, load, visit } from "./chromium.js";
import * as firefox from "./firefox.js";
import { startServer } from "./server.js";

const program = process.env.SCOPESTATS_PROGRAM ?? "scopestats";
const folder = mkdtempSync(join(tmpdir(), "scopestats-viewer-"));
const downloads = join(folder, "downloads");
mkdirSync(downloads);
export const isFirefox = process.env.SCOPESTATS_BROWSER === "firefox";
const firefoxBrowser = isFirefox ? await firefox.launch(downloads) : undefined;
/** It starts at its first use. @type {ReturnType<typeof launch> | undefined} */
let chromium;
let files = 0;

after(async () => {
  await Promise.all([firefoxBrowser?.close(), (await chromium)?.close()]);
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

/**
 * Runs `scopestats serve` until the test ends. `open` takes its `url` in place of a file.
 * @param {import("node:test").TestContext} test @param {string[]} words
 */
export async function served(test, ...words) {
  const server = await startServer(program, words);
  test.after(server.stop);
  return server;
}

/** @param {string} file @param {Parameters<typeof visit>[2]} [options] */
async function opened(file, { hash = "", ...options } = {}) {
  if (isFirefox) options.deviceScaleFactor ??= 2;
  if (firefoxBrowser && firefox.canEmulate(options)) {
    const page = await firefox.borrowPage(firefoxBrowser, options);
    const stop = firefox.announceDownloads(page, downloads, () => freshPath("png"));
    const close = () => {
      stop();
      return firefox.returnPage(page);
    };
    return { page, faults: await load(page, file, hash), close };
  }
  chromium ??= launch();
  const { page, faults } = await visit(await chromium, file, { hash, ...options });
  return { page, faults, close: () => page.close() };
}

/**
 * The test fails if the page logs anything, throws, opens a dialog or makes a request.
 * @param {import("node:test").TestContext} test @param {string} file
 * @param {Parameters<typeof visit>[2]} [options]
 */
export async function open(test, file, options) {
  const { page, faults, close } = await opened(file, options);
  test.after(async () => {
    await close();
    assert.deepEqual(faults, []);
  });
  return page;
}
