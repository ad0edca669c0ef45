// Keeps a page's view in the URL's hash, so that a reload or a link comes back to it.

/** Browsers refuse more than a few changes of the URL in a second. */
const DELAY_MS = 150;
let timer = 0;

export function readHash() {
  return new URLSearchParams(location.hash.slice(1));
}

/** Leaves out empty values. @param {() => Record<string, string>} values */
export function writeHash(values) {
  // A frame in a notebook has no URL of its own.
  if (location.protocol === "about:") return;
  clearTimeout(timer);
  timer = setTimeout(() => {
    const pairs = Object.entries(values()).filter(([, value]) => value);
    history.replaceState(null, "", `#${new URLSearchParams(pairs)}`.replaceAll("%2C", ","));
  }, DELAY_MS);
}
