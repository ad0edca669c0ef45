// Keeps the server at work on the selection, through one request at a time.

import { ask, pause, Refusal } from "#common/live/connection.js";

/** @import { Contours, Figure } from "#sweep/figure.js" */

/**
 * `crates/live/src/model/` writes these.
 * @typedef {{is_done: boolean, progress: number, command: string[] | null}} Message
 * @typedef {Message & {figure: Figure, goal: number, backend: string, runs_per_second: number | null}} Histograms
 * @typedef {Message & {contours: Contours | null, runs: number, warnings: string[]}} Surface
 */

/** A drag moves faster than pictures come. So a move waits this long for the one before it, or none would be seen. */
const PATIENCE_MS = 50;

/** A click is lost if its plot is replaced between the press and the release. */
let released = Promise.resolve();
addEventListener("pointerdown", ({ target }) => {
  if (!(target instanceof HTMLCanvasElement)) return;
  const stop = new AbortController();
  for (const type of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
    addEventListener(type, () => setTimeout(() => stop.abort()), { signal: stop.signal });
  }
  released = pause(1000, stop.signal);
});

/** The histograms or the surface, of whichever selection is wanted. @template {Message} Result */
export class Job {
  /** @type {{key: string, query: string[][], progress: number, isDone: boolean} | undefined} */
  #wanted;
  /** The last to come. @type {Result | undefined} */
  result;
  /** Whether that is of an earlier selection. */
  isStale = true;
  error = "";

  /** @param {string} path @param {() => void} changed */
  constructor(path, changed) {
    this.path = path;
    this.changed = changed;
  }

  get isDone() {
    return this.#wanted?.isDone ?? true;
  }

  /** @param {number} version The file's. @param {string[][] | undefined} query None leaves it idle. */
  want(version, query) {
    const key = JSON.stringify([version, query]);
    if (query && key === this.#wanted?.key) return;
    this.#wanted = query && { key, query, progress: 0, isDone: false };
    [this.isStale, this.error] = [true, ""];
    this.changed();
  }

  /** One request. @param {AbortSignal} signal @param {() => void} answered */
  async takeTurn(signal, answered) {
    const wanted = this.#wanted;
    if (!wanted || wanted.isDone) return;
    const query = () => [...wanted.query, ["progress", String(wanted.progress)]];
    try {
      for await (const bytes of ask(this.path, query, signal)) {
        await released;
        if (signal.aborted) return;
        /** @type {Result} */
        const result = JSON.parse(new TextDecoder().decode(bytes));
        [wanted.progress, wanted.isDone] = [result.progress, result.is_done];
        [this.result, this.isStale] = [result, wanted !== this.#wanted];
        this.changed();
        answered();
      }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      wanted.isDone = true;
      if (wanted === this.#wanted) this.error = error.message;
      this.changed();
    }
  }
}

let cancel = new AbortController();
let firstAnswer = Promise.resolve();
let isWaiting = false;

/** Cancels the request at hand, and gives the jobs turns until they are done. @param {Job<any>[]} jobs */
export async function work(jobs) {
  if (isWaiting) return;
  isWaiting = true;
  await firstAnswer;
  isWaiting = false;

  cancel.abort();
  cancel = new AbortController();
  const [{ signal }, answer] = [cancel, new AbortController()];
  firstAnswer = pause(PATIENCE_MS, answer.signal);
  while (!signal.aborted && jobs.some((it) => !it.isDone)) {
    for (const job of jobs) await job.takeTurn(signal, () => answer.abort());
  }
  answer.abort();
}
