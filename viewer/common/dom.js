// Builds elements. Text only ever becomes text nodes, so it can't be read as markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} [properties] Or the class alone.
 * @param {Child[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, typeof properties === "string" ? { className: properties } : properties);
  return fill(made, children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(child);
  return parent;
}

/** @param {string} text @param {string} title @param {() => void} onclick */
export function button(text, title, onclick) {
  return element("button", { type: "button", title, onclick }, text);
}

/** @typedef {[name: string, value: string | undefined | false][]} Fields */

/** Leaves out those without a value. @param {Fields} fields */
export function fieldList(fields) {
  const pairs = fields.flatMap(([name, value]) =>
    value ? [element("dt", {}, name), element("dd", {}, value)] : [],
  );
  return element("dl", "fields", ...pairs);
}

/**
 * Sizes a canvas in CSS pixels, and returns a cleared context that draws in them.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
export function prepareCanvas(canvas, width, height, ratio = devicePixelRatio) {
  const [wide, high] = [width, height].map((length) => Math.max(1, Math.round(length * ratio)));
  if (canvas.width !== wide || canvas.height !== high) [canvas.width, canvas.height] = [wide, high];
  Object.assign(canvas.style, { width: `${wide / ratio}px`, height: `${high / ratio}px` });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.clearRect(0, 0, wide / ratio, high / ratio);
  context.font = "11px system-ui, sans-serif";
  context.textBaseline = "middle";
  context.textAlign = "left";
  return context;
}

/** Returns a function that calls `work` once, before the next frame. @param {() => void} work */
export function oncePerFrame(work) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      work();
    });
  };
}

/** How far a pointer may stray in a click, in pixels. */
const SLACK = { mouse: 3, finger: 10 };

/**
 * Follows the pointer until its button is released, or a second finger comes down.
 * @param {PointerEvent} down
 * @param {(move: PointerEvent) => void} moved Not called until it has really moved.
 * @param {() => void} [clicked] Called if it never did.
 */
export function drag(down, moved, clicked) {
  if (!down.isPrimary) return;
  const stop = new AbortController();
  const slack = down.pointerType === "mouse" ? SLACK.mouse : SLACK.finger;
  let hasMoved = false;
  /** @param {PointerEvent} move */
  const follow = (move) => {
    hasMoved ||= Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) > slack;
    if (hasMoved) moved(move);
  };
  const release = () => {
    stop.abort();
    if (!hasMoved) clicked?.();
  };
  addEventListener("pointermove", follow, { signal: stop.signal });
  addEventListener("pointerup", release, { signal: stop.signal });
  for (const type of ["pointercancel", "pointerdown"]) {
    addEventListener(type, () => stop.abort(), { signal: stop.signal, capture: true });
  }
}

/**
 * Follows two fingers on `target`.
 * @param {HTMLElement} target
 * @param {(before: number[], after: number[]) => void} moved It gets each finger's `clientX`.
 */
export function onPinch(target, moved) {
  /** @type {Map<number, number>} */
  const fingers = new Map();
  target.addEventListener("pointerdown", ({ pointerType, pointerId, clientX }) => {
    if (pointerType === "touch") fingers.set(pointerId, clientX);
  });
  target.addEventListener("pointermove", ({ pointerId, clientX }) => {
    if (!fingers.has(pointerId)) return;
    const before = [...fingers.values()];
    fingers.set(pointerId, clientX);
    if (fingers.size === 2) moved(before, [...fingers.values()]);
  });
  target.addEventListener("lostpointercapture", ({ pointerId }) => fingers.delete(pointerId));
}
