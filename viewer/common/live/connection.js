// Asks the page's server, shows when the connection is lost, and picks it up again.
// `crates/server/src/reply.rs` writes the messages.

import { element } from "#common/dom.js";

/** @typedef {Uint8Array<ArrayBuffer>} Message */
/** @typedef {Record<string, string> | string[][]} Query */

const RETRY_MS = 500;
/** A stopped server gives no error, and nor does a tunnel whose network is down. */
const SILENCE_MS = 5000;
const HEADER_BYTES = 5;
const FORBIDDEN = 403;
const LOST = "The connection to scopestats serve is lost. Trying again…";
const SILENT = "scopestats serve is not answering, so this page may be out of date. Waiting…";
const REPLACED = "Another server has this address now. Open the address that it printed.";

const token = new URLSearchParams(location.search).get("token") ?? "";
const banner = element("p", { id: "connection", role: "alert" });

/** What the server said is wrong with a request. Asking again would not help. */
export class Refusal extends Error {}

/** Ends early when `signal` aborts. @param {number} ms @param {AbortSignal} [signal] */
export function pause(ms, signal) {
  return new Promise((done) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      done(undefined);
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", end);
  });
}

/** @param {string} trouble */
function warn(trouble) {
  if (banner.textContent !== trouble) banner.textContent = trouble;
  if (!banner.isConnected) document.body.append(banner);
}

let awaited = 0;
let silence = 0;

function timeSilence() {
  clearTimeout(silence);
  if (awaited > 0) silence = setTimeout(() => warn(SILENT), SILENCE_MS);
}

/** Warns while nothing at all comes from the server. @template T @param {Promise<T>} coming */
async function fromServer(coming) {
  if (++awaited === 1) timeSilence();
  try {
    const came = await coming;
    if (banner.textContent === SILENT) banner.remove();
    timeSilence();
    return came;
  } finally {
    if (--awaited === 0) timeSilence();
  }
}

/** @param {ReadableStream<Uint8Array>} body @returns {AsyncGenerator<Message>} */
async function* split(body) {
  const reader = body.getReader();
  /** @type {Uint8Array} */
  let chunk = new Uint8Array();
  /** Nothing if the body ends first. @param {number} length */
  const take = async (length) => {
    const bytes = new Uint8Array(length);
    for (let filled = 0; filled < length; ) {
      if (chunk.length === 0) {
        const { value } = await fromServer(reader.read());
        if (!value) return undefined;
        chunk = value;
      }
      const part = chunk.subarray(0, length - filled);
      bytes.set(part, filled);
      filled += part.length;
      chunk = chunk.subarray(part.length);
    }
    return bytes;
  };
  for (let header = await take(HEADER_BYTES); header; header = await take(HEADER_BYTES)) {
    const message = await take(new DataView(header.buffer).getUint32(1, true));
    if (!message) throw new Error("the answer was cut short");
    if (header[0]) throw new Refusal(new TextDecoder().decode(message));
    yield message;
  }
}

/**
 * Yields a handler's messages, and ends with them or when `signal` aborts. After a lost connection
 * it asks again, with what `query` returns then. It throws only a `Refusal`.
 * @param {string} path @param {() => Query} query @param {AbortSignal} [signal]
 * @returns {AsyncGenerator<Message>}
 */
export async function* ask(path, query, signal) {
  while (!signal?.aborted) {
    const pairs = new URLSearchParams(query());
    pairs.set("token", token);
    let trouble = LOST;
    try {
      const response = await fromServer(fetch(`${path}?${pairs}`, { signal }));
      if (response.status === FORBIDDEN) trouble = REPLACED;
      else {
        banner.remove();
        if (!response.ok || !response.body) {
          throw new Refusal((await response.text()) || response.statusText);
        }
        for await (const message of split(response.body)) {
          if (signal?.aborted) return;
          yield message;
        }
        return;
      }
    } catch (error) {
      if (signal?.aborted) return;
      if (error instanceof Refusal) throw error;
    }
    warn(trouble);
    await pause(RETRY_MS, signal);
  }
}
