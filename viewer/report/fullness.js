// How full a resource is. Units that are reserved can never be allocated, so it is full without them.

import { amount, quantity, usage } from "#common/format.js";

/** @typedef {{capacity: number | null, reserved?: number, unit?: string | null}} Bounded */

/** A resource that stays under this part of its capacity matters little. */
export const NOTABLE = 0.2;

/** How much can be in use at once. @param {Bounded} resource */
export function usable({ capacity, reserved = 0 }) {
  return capacity ? Math.max(1, capacity - reserved) : Infinity;
}

/** 1 when it is full, and nothing without a capacity. @param {number} level @param {Bounded} resource */
export function fullness(level, resource) {
  return resource.capacity ? level / usable(resource) : undefined;
}

/** Such as `40%` or `full`, and empty without a capacity. @param {number} level @param {Bounded} resource */
export function shareOf(level, { capacity, reserved = 0 }) {
  return capacity ? usage(level, capacity, reserved) : "";
}

/** Such as `7 of 8 slots`. @param {number} level @param {Bounded} resource */
function outOf(level, { capacity, unit }) {
  return capacity ? `${amount(level, unit)} of ${quantity(capacity, unit)}` : quantity(level, unit);
}

/** The same, and what is reserved if that is why it is full. @param {number} level @param {Bounded} resource */
export function withReserved(level, resource) {
  const { reserved = 0, unit } = resource;
  const isTheCause = shareOf(level, resource) === "full";
  return outOf(level, resource) + (isTheCause ? `, ${amount(reserved, unit)} reserved` : "");
}

/** The same, and then the share. @param {number} level @param {Bounded} resource */
export function withShare(level, resource) {
  return outOf(level, resource) + (resource.capacity ? ` (${shareOf(level, resource)})` : "");
}

/** How worrying it is to use this part of a capacity. @param {number} [part] */
export function toneOfShare(part = 0) {
  return part >= 1 ? "bad" : part >= 0.8 ? "warning" : "";
}
