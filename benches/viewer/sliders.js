// Prints how many milliseconds each move of a slider takes to reach the screen, as JSON.
//
// Usage: node sliders.js PROGRAM MOVES MODEL [FLAG...]

import { launch, visit } from "../../tests/viewer/chromium.js";
import { startServer } from "../../tests/viewer/server.js";

/**
 * Moves the slider, and times the first picture of the new selection and its last.
 * @param {HTMLInputElement} thumb @param {number} stop
 * @returns {Promise<{first: number, last: number}>}
 */
function timeMove(thumb, stop) {
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  return new Promise((done) => {
    const start = performance.now();
    let first = 0;
    const observer = new MutationObserver(() => {
      if (main.matches(".stale")) return;
      const isLast = main.ariaBusy === "false";
      if (isLast) observer.disconnect();
      // Figures are drawn just before a frame, so the next task comes after the painting.
      setTimeout(() => {
        const last = performance.now() - start;
        first ||= last;
        if (isLast) done({ first, last });
      });
    });
    observer.observe(main, { childList: true });
    thumb.valueAsNumber = stop;
    thumb.dispatchEvent(new Event("input"));
  });
}

const [program, moves, ...words] = process.argv.slice(2);
const [server, browser] = [await startServer(program, words), await launch()];
try {
  const { page, faults } = await visit(browser, server.url);
  await page.getByRole("checkbox").first().uncheck();
  await page.waitForSelector("main[aria-busy=false]:not(.stale)");
  const thumb = page.locator(".track input").first();
  const stops = Array.from({ length: Number(moves) }, (_, move) => 11 + 6 * move);
  const timed = async () => {
    const times = [];
    for (const stop of stops) times.push(await thumb.evaluate(timeMove, stop));
    return times;
  };
  const [fresh, cached] = [await timed(), (await thumb.evaluate(timeMove, 0)) && (await timed())];
  if (faults.length > 0) throw new Error(faults.join("\n"));
  console.log(JSON.stringify({ fresh, cached }));
} finally {
  await Promise.all([browser.close(), server.stop()]);
}
