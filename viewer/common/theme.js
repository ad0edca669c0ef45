// Light and dark. The colours are CSS variables, and canvases read them from the page's style.

import { HEAT_COLOURS } from "#common/constants.js";

/** Red in the lowest byte, as `ImageData` has it. @typedef {number} Colour */

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
/** @type {Map<string, Colour>} */
const known = new Map();

export function isDark() {
  return document.documentElement.dataset.theme === "dark";
}

/** @param {string} choice "light" or "dark". Anything else follows the system. */
export function setTheme(choice) {
  const dark = choice === "dark" || (choice !== "light" && systemIsDark.matches);
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  known.clear();
}

/** @param {() => void} listener */
export function onSystemTheme(listener) {
  systemIsDark.addEventListener("change", listener);
}

/** @param {number[]} channels */
function pack([red, green, blue]) {
  return (0xff000000 | (blue << 16) | (green << 8) | red) >>> 0;
}

/** @param {Colour} packed */
function channels(packed) {
  return [packed & 255, (packed >> 8) & 255, (packed >> 16) & 255];
}

/** @param {string} name A custom property without its dashes, set to `#rrggbb`. */
export function colour(name) {
  let packed = known.get(name);
  if (packed === undefined) {
    const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    packed = pack([1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16)));
    known.set(name, packed);
  }
  return packed;
}

/** @param {Colour} packed */
export function css(packed) {
  return `rgb(${channels(packed)})`;
}

/** A named colour, for a canvas's context. @param {string} name */
export function cssColour(name) {
  return css(colour(name));
}

/** @param {Colour} from @param {Colour} to @param {number} part How much of `to`. */
export function mix(from, to, part) {
  const target = channels(to);
  return pack(channels(from).map((it, index) => Math.round(it + (target[index] - it) * part)));
}

/** The colour of a heatmap's cell. @param {number} level From 0 to 1. */
export function heat(level) {
  const place = level * (HEAT_COLOURS - 1);
  const stop = Math.min(HEAT_COLOURS - 2, Math.floor(place));
  return mix(colour(`heat-${stop}`), colour(`heat-${stop + 1}`), place - stop);
}

setTheme("");
