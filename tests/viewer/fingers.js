// Touches a page in Chromium, whose own recognition of gestures then applies.

import { settled } from "./chromium.js";

/** @import { Page } from "playwright-core" */
/** @typedef {{x: number, y: number}} Place */

/** The options of `open` for a phone. */
export const PHONE = {
  viewport: { width: 375, height: 740 },
  deviceScaleFactor: 2,
  hasTouch: true,
  isMobile: true,
};
const STEPS = 4;

/** Moves each finger along its stroke, all at once. @param {Page} page @param {[from: Place, to: Place][]} strokes */
export async function swipe(page, ...strokes) {
  const session = await page.context().newCDPSession(page);
  const at = (/** @type {number} */ part) =>
    strokes.map(([from, to], id) => ({
      id,
      x: from.x + part * (to.x - from.x),
      y: from.y + part * (to.y - from.y),
    }));
  await session.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: at(0) });
  for (let step = 1; step <= STEPS; step++) {
    const touchPoints = at(step / STEPS);
    await session.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints });
  }
  await session.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await session.detach();
  await settled(page);
}
