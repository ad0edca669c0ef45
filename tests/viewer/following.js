// `scopestats serve RUN`, with a real program. `SCOPESTATS_WATCHED` names the build of `c_tests/watched.c`.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { freshPath, open, printed, saved, served } from "./browser.js";
import { PATIENCE_MS } from "./chromium.js";
import { hashOf, scope, spot, textOf, trace, trackName, viewOf } from "./timeline.js";
import { startWatched } from "./watched.js";

/** @import { TestContext } from "node:test" */
/** @import { Page } from "playwright-core" */

function freshFolder() {
  const folder = freshPath("run");
  mkdirSync(folder);
  return folder;
}

/** @param {TestContext} t @param {string} folder @param {string[]} flags @param {Record<string, string>} [variables] */
async function started(t, folder, flags = [], variables) {
  const program = await startWatched(
    String(process.env.SCOPESTATS_WATCHED),
    folder,
    flags,
    variables,
  );
  t.after(program.kill);
  return program;
}

/** One of a job's two. @param {TestContext} t @param {string} folder @param {string} RANK @param {string[]} flags */
function startedRank(t, folder, RANK, flags = []) {
  const job = {
    WORLD_SIZE: "2",
    TORCHELASTIC_RUN_ID: "one",
    MASTER_ADDR: "here",
    MASTER_PORT: "1",
  };
  return started(t, folder, flags, { RANK, ...job });
}

/**
 * Opens the page once the run has a scope on disk. An earlier one would load itself again to get
 * its timeline, perhaps while it is being opened.
 * @param {TestContext} t @param {string} folder @param {string} name The scope's.
 */
async function openedWith(t, folder, name) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!printed("summary", folder, "--json").includes(`"${name}"`)) {
    assert(Date.now() < deadline, `${name} was never written`);
    await setTimeout(50);
  }
  const { url } = await served(t, folder);
  return { url, page: await open(t, url, { hash: "#panel=Summary" }) };
}

/** A page on a program that has done some work. @param {TestContext} t @param {string[]} flags */
async function watching(t, ...flags) {
  const folder = freshFolder();
  const program = await started(t, folder, flags);
  await program.tell("work", "first", 3);
  const { url, page } = await openedWith(t, folder, "first");
  await counts(page, "first", "3");
  return { folder, program, page, url };
}

/** A failure says what the page had instead. @param {import("playwright-core").Locator} wanted */
function appears(wanted) {
  return wanted.waitFor().catch(async (error) => {
    const page = wanted.page();
    assert.fail(`${error}\n${page.url()}\n${await page.locator("body").innerText()}`);
  });
}

/** @param {Page} page @param {string} selector @param {string | RegExp} hasText */
function shows(page, selector, hasText) {
  return appears(page.locator(selector, { hasText }).first());
}

/** Waits for a row of the summary. @param {Page} page @param {string} name @param {string} count */
function counts(page, name, count) {
  const cell = (/** @type {string} */ text) => ({
    has: page.getByRole("cell", { name: text, exact: true }),
  });
  return appears(page.locator(".panel tr", cell(name)).filter(cell(count)));
}

/** Waits until the page has had so many more answers about the run's state. @param {Page} page @param {number} times */
async function polled(page, times) {
  for (let left = times; left > 0; left--) await page.waitForResponse(/status/);
}

/** @param {Page} page @param {string} name */
function press(page, name) {
  return page.getByRole("button", { name, exact: true }).click();
}

/** Searches for a tag, in a view that was fetched. @param {Page} page @param {string} tag */
async function find(page, tag) {
  await shows(page, ".detail", "Full detail");
  await page.getByRole("searchbox").fill(tag);
  await shows(page, ".toolbar output", "1 found near the view");
}

/**
 * Not the very slowest, which may have lost its core for longer than all the others took.
 * @param {string} folder @param {string} name @returns {{ts: number, tag: string}}
 */
function oneScopeOf(folder, name) {
  const { scopes } = JSON.parse(printed("summary", folder, "--json"));
  return scopes.find((/** @type {{name: string}} */ it) => it.name === name).slowest.at(-1);
}

describe("a served run", { concurrency: 2 }, () => {
  test("is awaited, followed, paused, and replaced by the next", async (t) => {
    const folder = freshFolder();
    const page = await open(t, (await served(t, folder)).url, { hash: "#panel=Summary" });
    await shows(page, ".waiting", "Waiting for a run");
    const program = await started(t, folder);
    await shows(page, ".condition", "Running");
    await program.tell("work", "first", 3);
    await counts(page, "first", "3");

    // A new thread's track comes before this one, which must stay the pinned one.
    await press(page, "Pin queue");
    await program.tell("thread", "second", 7);
    await shows(page, ".names button", /2\)?$/);
    assert.equal(
      await page.locator(".pin[aria-pressed=true]").getAttribute("aria-label"),
      "Pin queue",
    );

    await press(page, "Pause");
    await program.tell("hold", "cache", 12);
    await program.tell("enter", "stuck");
    await polled(page, 4);
    assert.doesNotMatch(await textOf(page, "main"), /cache|stuck/);
    await press(page, "Resume");
    await shows(page, ".card", /Now inside.*stuck/);
    await shows(page, ".card", /heap.*120 B/);
    assert.equal(await page.locator(".card.left").count(), 0, "it has leaked nothing yet");

    await press(page, "Latest");
    const before = await viewOf(page);
    await program.tell("work", "first", 2);
    await counts(page, "first", "5");
    const after = await viewOf(page);
    assert(after[0] > before[0] && Math.abs(after[1] - after[0] - (before[1] - before[0])) <= 2);

    assert.equal(await program.stop(), 0);
    await shows(page, ".condition", /^Ended\s*$/);
    await page.getByRole("tab", { name: "Capacity" }).waitFor();
    const next = await started(t, folder);
    await next.tell("work", "again", 4);
    await counts(page, "again", "4");
    assert.doesNotMatch(await textOf(page, ".panel"), /first/);
  });

  test("says that it died, and takes what recovery adds", async (t) => {
    const { folder, program, page } = await watching(t, "--scope-stats-format", "compact");
    await program.tell("enter", "last");
    await program.kill();
    await shows(page, ".condition", /Died.*scopestats recover \S+compact/);
    printed("recover", folder);
    await shows(page, ".condition", /^Ended\s*$/);
    await shows(page, ".card", /Stopped inside.*last/);
  });

  test("names the program that a newer one in its folder hides", async (t) => {
    const { folder, page } = await watching(t);
    await started(t, folder);
    await shows(page, ".condition", /Only the newest job is shown, and not \S+scope_stats.jsonl/);
  });

  test("says when its files are gone, or can no longer be read", async (t) => {
    const { folder, program, page } = await watching(t);
    rmSync(join(folder, "scope_stats"), { recursive: true });
    await program.kill();
    await shows(page, ".condition", /^Removed/);
    mkdirSync(join(folder, "scope_stats"));
    renameSync(saved("hello\n"), join(folder, "scope_stats/scope_stats.jsonl"));
    await shows(page, ".condition", /not a scopestats trace.*keeps what was read before/);
    await counts(page, "first", "3");
  });

  test("goes on with one rank while another is stopped", async (t) => {
    const folder = freshFolder();
    const [zero, one] = await Promise.all(
      ["0", "1"].map((it) => startedRank(t, folder, it, ["--scope-stats-mode", "summary"])),
    );
    await zero.tell("work", "step", 2);
    const { page } = await openedWith(t, folder, "step");
    await counts(page, "step", "2");
    process.kill(zero.pid, "SIGSTOP");
    await one.tell("work", "step", 5);
    await counts(page, "step", "7");
    await shows(page, ".condition", /Running.*it may be stopped/);
  });

  test("has the ranks of a job, as they come and go", async (t) => {
    const folder = freshFolder();
    const one = await startedRank(t, folder, "1");
    await one.tell("work", "step", 2);
    const { page } = await openedWith(t, folder, "step");
    await counts(page, "step", "2");
    const zero = await startedRank(t, folder, "0");
    await zero.tell("work", "step", 5);
    await counts(page, "step", "7");
    await shows(page, ".heading", "rank 0");
    await one.stop();
    await shows(page, ".condition", "1 of 2 running");
    await zero.tell("work", "step", 1);
    await counts(page, "step", "8");
  });

  test("in summary mode has its totals", async (t) => {
    const { program, page } = await watching(t, "--scope-stats-mode", "summary");
    await program.tell("work", "first", 8);
    await counts(page, "first", "11");
    await shows(page, ".notes", "Summary mode keeps totals");
  });

  test("in flight mode has its totals, and records once a trigger fires", async (t) => {
    const { program, page } = await watching(t, "--scope-stats-mode", "flight");
    await program.tell("trigger", "overload");
    await shows(page, ".card", /Trigger.*overload/);
    await trackName(page, "Busy threads").waitFor();
    await counts(page, "first", "3");
  });

  test("with a cap goes on through its parts", async (t) => {
    const { folder, program, page } = await watching(t, "--scope-stats-max-size", "1M");
    for (let round = 1; round <= 3; round++) {
      await program.tell("work", "bulk", 1000);
      await counts(page, "bulk", `${round},000`);
    }
    await program.tell("thread", "late", 1);
    await shows(page, ".names button", /2\)?$/);
    assert(!existsSync(join(folder, "scope_stats/scope_stats.parts/1")));
    await program.stop();
    await shows(page, ".condition", /^Ended\s*$/);
    await counts(page, "bulk", "3,000");
  });

  test("gives the detail that its overview has merged", async (t) => {
    const {
      folder,
      program,
      page: whole,
      url,
    } = await watching(t, "--scope-stats-format", "compact");
    await program.tell("enter", "outer");
    await program.tell("work", "bulk", 25_000);
    await counts(whole, "bulk", "25,000");
    await shows(whole, ".detail", "Merged");
    const { ts, tag } = oneScopeOf(folder, "bulk");
    const page = await open(t, url, { hash: `#view=${ts - 5000},${ts + 5000}` });
    await find(page, tag);
    await page.keyboard.press("Enter");
    await page.getByRole("tab", { name: "Selection" }).click();
    await shows(page, ".panel", new RegExp(`${tag}.*Within.*outer`));

    // The selection outlasts the merged tracks, and a second tab finds it from the address.
    const hash = `#${await hashOf(page)}`;
    await press(page, "Fit");
    await shows(page, ".detail", "Merged");
    await page.keyboard.press("f");
    const second = await open(t, url, { hash });
    for (const tab of [page, second])
      await shows(tab, ".panel", new RegExp(`${tag}.*Within.*outer`));
  });

  test("that is finished and compressed keeps its selection in the address, and refuses bad questions", async (t) => {
    const records = Array.from({ length: 200 }, (_, at) =>
      scope(`step${at % 7}`, 100 * at, 100 * at + 60),
    ).flat();
    const { url } = await served(
      t,
      saved(/** @type {any} */ (gzipSync(trace(records))), "jsonl.gz"),
    );
    const page = await open(t, url, { hash: "#view=5000,6000" });
    await shows(page, ".condition", "Ended");
    const at = await spot(page, [5000, 6000], "Thread 1", 5530);
    await page.mouse.click(at.x, at.y);
    await shows(page, ".panel", "step6");
    const second = await open(t, url, { hash: `#${await hashOf(page)}` });
    await shows(second, ".panel", "step6");

    /** @param {string} query */
    const refusal = async (query) =>
      (await fetch(`${url.replace("/?", "/stretch?")}&${query}`)).text();
    assert.match(await refusal("from=9&to=1&sites=0"), /from is later than to/);
    assert.match(await refusal("from=x&to=1&sites=0"), /^from: /);
    assert.match(await refusal("from=0&to=1&sites=0&run=old"), /another run has replaced/);
  });

  test("is refused with a range while it lives", async (t) => {
    const folder = freshFolder();
    await started(t, folder);
    await assert.rejects(served(t, folder, "--from", "1s"), /still running; leave them out/);
    await assert.rejects(served(t, saved("hello\n")), /not a scopestats trace/);
  });
});
