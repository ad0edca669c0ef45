// Numbers as the command line prints them. `crates/views/src/page/tests.rs` compares the two.

import { BYTE_UNITS, PLURAL_ENDINGS, ROUND_FACTORS, TIME_UNITS } from "#common/constants.js";

const COUNTS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const SMALL = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** @param {number} number */
export function count(number) {
  return (Math.abs(number) < 100 ? SMALL : COUNTS).format(number);
}

/** @param {number} number @param {string} noun */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** An exact half goes to the even digit, as in Rust. @param {number} value @param {number} decimals */
function fixed(value, decimals) {
  const goesDown = (value * 2 ** (decimals + 1)) % 4 === 1;
  return (goesDown ? value - 0.25 / 10 ** decimals : value).toFixed(decimals);
}

/** @param {number} value @param {number} step @param {string[]} units */
function scaled(value, step, units) {
  let unit = 0;
  for (; Math.round(value) >= step && unit + 1 < units.length; unit++) value /= step;
  const decimals = unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${fixed(value, decimals)} ${units[unit]}`;
}

/** @param {number} ns */
export function duration(ns) {
  return scaled(ns, 1000, TIME_UNITS);
}

/** A time, with the digits that tell it from one `step` later. @param {number} ns @param {number} step */
export function instant(ns, step, largest = ns) {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(1, largest)) / 3));
  const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(Math.max(1, step))));
  return `${(ns / 1000 ** unit).toFixed(decimals)} ${TIME_UNITS[unit]}`;
}

/** @param {string | null} [unit] */
function isBytes(unit) {
  return /^b(ytes?)?$/i.test(unit ?? "");
}

/** Never rounded, since a few bytes decide whether a request fits. @param {number} value @param {string | null} [unit] */
export function exact(value, unit) {
  return count(value) + (isBytes(unit) ? "\u00a0B" : "");
}

/** Times and bytes are scaled. @param {number} value @param {string | null} [unit] */
export function amount(value, unit) {
  if (unit === "ns") return duration(value);
  if (isBytes(unit)) return scaled(value, 1024, BYTE_UNITS);
  return count(value);
}

/** Hosts name a unit in the plural. @param {string} unit */
function singular(unit) {
  const ending = /^[a-z]{4,}$/i.test(unit) && PLURAL_ENDINGS.find(([many]) => unit.endsWith(many));
  return ending ? unit.slice(0, -ending[0].length) + ending[1] : unit;
}

/** With the unit, whatever it is. @param {number} value @param {string | null} [unit] */
export function quantity(value, unit) {
  const text = amount(value, unit);
  if (!unit || text.includes(" ")) return text;
  return unit.startsWith("/") ? text + unit : `${text} ${text === "1" ? singular(unit) : unit}`;
}

/** It reads 0% or 100% only when it is exactly that. @param {number} fraction */
export function share(fraction) {
  const percent = fraction * 100;
  if (percent > 0 && percent < 1) return "<1%";
  if (percent > 99 && percent < 100) return "99%";
  return `${fixed(percent > 100 ? Math.max(101, percent) : percent, 0)}%`;
}

/** The share of a capacity, or `full` if all but what is reserved is in use. @param {number} level @param {number} capacity @param {number} reserved */
export function usage(level, capacity, reserved) {
  const isFull = level < capacity && level > 0 && reserved >= capacity - level;
  return isFull ? "full" : share(level / capacity);
}

/** The smallest round distance between ticks that is at least `least`. @param {number} least */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * (ROUND_FACTORS.find((factor) => power * factor >= least) ?? 10);
}

/** @param {string[]} words */
export function shellCommand(words) {
  /** @param {string} word */
  const quoted = (word) =>
    /^[\w./+:@-][\w./+:@=-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  return words.map(quoted).join(" ");
}
