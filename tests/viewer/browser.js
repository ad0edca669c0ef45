// What the browser tests share. `SCOPESTATS_PROGRAM` names the command.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { launch, visit } from "./chromium.js";

const program = process.env.SCOPESTATS_PROGRAM ?? "scopestats";
const folder = mkdtempSync(join(tmpdir(), "scopestats-viewer-"));
const browser = await launch();
let files = 0;

after(async () => {
  await browser.close();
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
 * The test fails if the page logs anything, throws, opens a dialog or makes a request.
 * @param {import("node:test").TestContext} test @param {string} file
 * @param {Parameters<typeof visit>[2]} [options]
 */
export async function open(test, file, options) {
  const { page, faults } = await visit(browser, file, options);
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  return page;
}
