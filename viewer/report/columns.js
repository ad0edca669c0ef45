// Searches in columns of numbers.

/**
 * The first index in a rising stretch whose value is at least `wanted`, or its end.
 * @param {ArrayLike<number>} values @param {number} wanted
 */
export function firstFrom(values, wanted, low = 0, high = values.length) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The last index in a rising stretch of whole numbers that is not past `time`, or `low - 1`.
 * @param {ArrayLike<number>} times @param {number} time
 */
export function lastUpTo(times, time, low = 0, high = times.length) {
  return firstFrom(times, Math.floor(time) + 1, low, high) - 1;
}

/** Where a rising column has `wanted`, or -1. @param {ArrayLike<number>} values @param {number} wanted */
export function indexOf(values, wanted) {
  const index = firstFrom(values, wanted);
  return values[index] === wanted ? index : -1;
}

/** Where a stretch first has its largest value. @param {ArrayLike<number>} values */
export function highest(values, low = 0, high = values.length) {
  let best = low;
  for (let index = low + 1; index < high; index++) if (values[index] > values[best]) best = index;
  return best;
}

/** @param {number} code Twice the size of a number, less one if it is negative. */
export function signed(code) {
  return code % 2 === 0 ? code / 2 : -(code + 1) / 2;
}

/** Makes the value at its first use. @template T @param {() => T} make */
export function lazy(make) {
  /** @type {T | undefined} */
  let made;
  return () => {
    made ??= make();
    return made;
  };
}

/** Makes the value again whenever `source` gives another. @template T @param {() => unknown} source @param {() => T} make */
export function cached(source, make) {
  /** @type {{from: unknown, value: T} | undefined} */
  let made;
  return () => {
    if (!made || made.from !== source()) made = { from: source(), value: make() };
    return made.value;
  };
}
