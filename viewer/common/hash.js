// Keeps a page's view in the URL's hash, so that a reload or a link comes back to it.

/** Browsers refuse more than a few changes of the URL in a second. */
const DELAY_MS = 150;
let isDue = false;
/** The hash as the page last read or wrote it. */
let known = location.hash;

export function readHash() {
  known = location.hash;
  return new URLSearchParams(location.hash.slice(1));
}

/**
 * Leaves out empty values. Later calls don't put it off, or a live page might never get to it.
 * @param {() => Record<string, string>} values
 */
export function writeHash(values) {
  // A frame in a notebook has no URL of its own.
  if (location.protocol === "about:" || isDue) return;
  isDue = true;
  setTimeout(() => {
    isDue = false;
    // Someone has gone to another hash, whose event is still to come.
    if (location.hash !== known) return;
    const pairs = Object.entries(values()).filter(([, value]) => value);
    const hash = `#${new URLSearchParams(pairs)}`.replaceAll("%2C", ",");
    if (hash !== known) history.replaceState(null, "", hash);
    known = location.hash;
  }, DELAY_MS);
}
