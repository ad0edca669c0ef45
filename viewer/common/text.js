// Measures labels, and shortens those of bars.

import { prepareCanvas } from "#common/dom.js";

const ruler = prepareCanvas(document.createElement("canvas"), 1, 1);
/** @type {Map<string, number>} */
const widths = new Map();
/** Each long name's shorter forms, as `crates/views/src/abbreviations.rs` makes them. @type {Map<string, string[]>} */
export const abbreviations = new Map();

/** In a canvas's font. @param {string} text */
export function textWidth(text) {
  if (widths.size > 20_000) widths.clear();
  const width = widths.get(text) ?? ruler.measureText(text).width;
  widths.set(text, width);
  return width;
}

/** As much of the text as fits, which may be none. @param {string} text @param {number} room */
function cut(text, room) {
  const head = text.slice(0, room / 2);
  const letters = Math.floor((head.length * (room - 10)) / textWidth(head));
  // Sites in one file differ only in their line.
  const line = /:\d+$/.exec(text.slice(-12))?.[0] ?? "";
  if (line && letters >= line.length - 1)
    return `${head.slice(0, Math.max(0, letters - line.length))}…${line}`;
  return letters >= 2 ? `${[...head].slice(0, letters).join("").replace(/…$/, "")}…` : "";
}

/** The name, or else the best of its forms that fits. @param {string} name @param {number} room */
export function fitted(name, room) {
  const forms = [name, ...(abbreviations.get(name) ?? [])];
  const fitting = forms.find((it) => it.length <= room / 2 && textWidth(it) <= room);
  return fitting ?? cut(forms[forms.length - 1], room);
}
