// Prints how soon a report is on screen, and how many frames it draws in a second, as JSON.
//
// Usage: node frames.js PAGE FRAMES

import { launch, visit } from "../../tests/viewer/chromium.js";

/**
 * Turns the wheel once in each frame, out and back, and returns the rate at which the tracks were drawn.
 * @param {HTMLCanvasElement} canvas @param {{frames: number, deltaX?: number, deltaY?: number}} turn
 */
async function framesPerSecond(canvas, { frames, deltaX = 0, deltaY = 0 }) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  let drawn = 0;
  context.putImageData = (/** @type {ImageData} */ image) => {
    drawn++;
    CanvasRenderingContext2D.prototype.putImageData.call(
      context,
      image,
      0,
      0,
      0,
      0,
      image.width,
      image.height,
    );
  };
  const { left, width } = canvas.getBoundingClientRect();
  const start = await new Promise(requestAnimationFrame);
  for (let frame = 0; frame < frames; frame++) {
    const sign = frame < frames / 2 ? 1 : -1;
    const wheel = { deltaX: sign * deltaX, deltaY: sign * deltaY, clientX: left + width / 2 };
    canvas.dispatchEvent(new WheelEvent("wheel", wheel));
    await new Promise(requestAnimationFrame);
  }
  return (1000 * drawn) / (performance.now() - start);
}

const [file, frames] = [process.argv[2], Number(process.argv[3])];
const browser = await launch();
const { page, faults } = await visit(browser, file);
const paintSeconds = (await page.evaluate(() => performance.now())) / 1000;
const tracks = page.locator(".tracks");
// With the crosshair and a tooltip showing, as they are when a person does this.
await tracks.hover();
// In by a factor of 65,536, and out again.
const zoom = await tracks.evaluate(framesPerSecond, { frames, deltaY: -8000 / frames });
// Panning is slowest with nearly everything in view.
await tracks.dispatchEvent("wheel", { deltaY: -100, clientX: 800 });
const pan = await tracks.evaluate(framesPerSecond, { frames, deltaX: 200 / frames });

await browser.close();
if (faults.length > 0) throw new Error(faults.join("\n"));
console.log(JSON.stringify({ paintSeconds, zoom, pan }));
