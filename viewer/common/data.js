// The data that is embedded in the page, or sent to it. `crates/views/src/page/` writes it.

/**
 * @typedef {object} Packed One byte of each number lies in each plane.
 * @property {number[]} $planes
 * @property {number} length
 * @property {number} base
 * @property {number} [step]
 * @property {boolean} [delta]
 * @property {boolean} [doubles]
 */

/** @typedef {{high: Float64Array, low: Float64Array}} Ids */

/** @param {string} base64 @returns {Uint8Array<ArrayBuffer>} */
function decode(base64) {
  // Newer browsers have it.
  const native = Reflect.get(Uint8Array, "fromBase64");
  if (native) return native(base64);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

/** @param {Uint8Array<ArrayBuffer>} bytes */
async function inflate(bytes) {
  // A gzip file ends with its inflated length. Filling one array spares the copies that a Blob makes.
  const inflated = new Uint8Array(new DataView(bytes.buffer).getUint32(bytes.length - 4, true));
  let filled = 0;
  const source = new ReadableStream({
    start(controller) {
      controller.enqueue(bytes);
      controller.close();
    },
  });
  const sink = new WritableStream({
    write(chunk) {
      inflated.set(chunk, filled);
      filled += chunk.length;
    },
  });
  await source.pipeThrough(new DecompressionStream("gzip")).pipeTo(sink);
  return inflated;
}

// Each loop is a function of its own, so that it is compiled once for all columns.

/** @param {Float64Array} values @param {Uint8Array} plane @param {number} weight */
function addPlane(values, plane, weight) {
  for (let index = 0; index < values.length; index++) values[index] += weight * plane[index];
}

/** Sums differences that are doubled, less one if negative. @param {Float64Array} values @param {Uint8Array} lowest */
function accumulate(values, lowest) {
  let sum = 0;
  for (let index = 0; index < values.length; index++) {
    const isNegative = lowest[index] & 1;
    sum += (values[index] + isNegative) * (0.5 - isNegative);
    values[index] = sum;
  }
}

/** @param {Float64Array} values @param {number} base @param {number} step */
function rescale(values, base, step) {
  for (let index = 0; index < values.length; index++) values[index] = base + step * values[index];
}

/** @param {Packed} column @param {Uint8Array} bytes */
function unpack({ $planes: planes, length, base, step = 1, delta, doubles }, bytes) {
  const values = new Float64Array(length);
  if (planes.length === 0 && !doubles) return base === 0 ? values : values.fill(base);
  if (doubles) {
    const raw = new Uint8Array(values.buffer);
    for (const [byte, at] of planes.entries()) {
      for (let index = 0; index < length; index++) raw[8 * index + byte] = bytes[at + index];
    }
    return values;
  }
  for (const [byte, at] of planes.entries()) addPlane(values, bytes.subarray(at), 256 ** byte);
  if (delta) accumulate(values, bytes.subarray(planes[0]));
  if (base !== 0 || step !== 1) rescale(values, base, step);
  return values;
}

/** @param {Uint8Array<ArrayBuffer>} packed In the page, or from its server. @returns {Promise<any>} */
export async function unpackData(packed) {
  const bytes = await inflate(packed);
  // The planes, the JSON, and the JSON's length.
  const end = bytes.length - 4;
  const json = bytes.subarray(end - new DataView(bytes.buffer).getUint32(end, true), end);
  /** Equal columns become one array, so none may be changed. @type {Map<string, Float64Array>} */
  const unpacked = new Map();
  /** @param {Packed} column */
  const arrayOf = (column) => {
    const key = JSON.stringify(column);
    if (!unpacked.has(key)) unpacked.set(key, unpack(column, bytes));
    return unpacked.get(key);
  };
  // Most columns are not needed for the first picture, so each is unpacked at its first use.
  return JSON.parse(new TextDecoder().decode(json), (_, parent) => {
    if (typeof parent !== "object" || parent === null) return parent;
    for (const [key, column] of Object.entries(parent)) {
      if (!Array.isArray(column?.$planes)) continue;
      const get = () => Object.defineProperty(parent, key, { value: arrayOf(column) })[key];
      Object.defineProperty(parent, key, { get });
    }
    return parent;
  });
}

async function load() {
  const element = /** @type {HTMLElement} */ (document.getElementById("data"));
  element.remove();
  return unpackData(decode(element.textContent ?? ""));
}

/** @type {any} */
export const data = await load().catch((error) => {
  document.body.textContent = `This page's data can't be read: ${error}`;
  throw error;
});

/** An id's decimal digits, or "" where there is none. @param {Ids} ids @param {number} index */
export function idAt({ high, low }, index) {
  const id = (BigInt(high[index]) << 32n) | BigInt(low[index]);
  return id === 2n ** 64n - 1n ? "" : String(id);
}
