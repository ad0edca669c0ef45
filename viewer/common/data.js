// The data that is embedded in the page. `src/report/page/` writes it.

/**
 * @typedef {object} Packed One byte of each number lies in each plane.
 * @property {number[]} $planes
 * @property {number} length
 * @property {number} base
 * @property {number} step
 * @property {boolean} delta
 * @property {boolean} [doubles]
 */

/** @typedef {{high: Float64Array, low: Float64Array}} Ids */

/** @param {string} base64 */
async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {Packed} column @param {Uint8Array} bytes */
function unpack({ $planes: planes, length, base, step, delta, doubles }, bytes) {
  const values = new Float64Array(length);
  if (doubles) {
    const raw = new Uint8Array(values.buffer);
    for (const [byte, at] of planes.entries()) {
      for (let index = 0; index < length; index++) raw[8 * index + byte] = bytes[at + index];
    }
    return values;
  }
  for (const [byte, at] of planes.entries()) {
    const weight = 256 ** byte;
    for (let index = 0; index < length; index++) values[index] += weight * bytes[at + index];
  }
  let sum = 0;
  for (let index = 0; index < length; index++) {
    const code = values[index];
    if (!delta) sum = code;
    else sum += bytes[planes[0] + index] & 1 ? -(code + 1) / 2 : code / 2;
    values[index] = base + step * sum;
  }
  return values;
}

async function load() {
  const element = /** @type {HTMLElement} */ (document.getElementById("data"));
  const bytes = await inflate(element.textContent ?? "");
  element.remove();
  const text = new TextDecoder();
  const start = bytes.indexOf(10) + 1;
  const end = start + Number(text.decode(bytes.subarray(0, start)));
  const planes = bytes.subarray(end);
  /** Equal columns become one array, so none may be changed. @type {Map<string, Float64Array>} */
  const unpacked = new Map();
  return JSON.parse(text.decode(bytes.subarray(start, end)), (_, value) => {
    if (!Array.isArray(value?.$planes)) return value;
    const key = JSON.stringify(value);
    if (!unpacked.has(key)) unpacked.set(key, unpack(value, planes));
    return unpacked.get(key);
  });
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
