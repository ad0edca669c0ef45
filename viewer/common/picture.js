// Saves part of a page as a PNG, by drawing it as an SVG image.

import { element } from "#common/dom.js";
import { fitTable } from "#common/table.js";

/** The longest side that every browser's canvas takes. */
const MAX_SIDE = 32000;

/** An image can't hold a canvas's pixels. @param {HTMLElement} picture */
function freezeCanvases(picture) {
  for (const canvas of picture.querySelectorAll("canvas")) {
    const image = element("img", { className: canvas.className, src: canvas.toDataURL() });
    image.style.cssText = canvas.style.cssText;
    canvas.replaceWith(image);
  }
}

/** @param {HTMLElement} picture @param {number} width @param {number} height */
async function asImage(picture, width, height) {
  const parts = [...document.querySelectorAll("style"), picture];
  const markup = parts.map((part) => new XMLSerializer().serializeToString(part)).join("");
  // XML has no way to write these.
  const valid = markup.replace(/[^\P{Cc}\t\n\r]|[\p{Cs}\ufffe\uffff]/gu, "\ufffd");
  const size = `width="${width}" height="${height}"`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" ${size}><foreignObject ${size}>${valid}</foreignObject></svg>`;
  const image = element("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  return image;
}

/**
 * @param {string} name The file's.
 * @param {number} width In CSS pixels. The height follows from the content.
 * @param {import("#common/dom.js").Child[]} content Elements of their own, which are not in the page.
 * @param {() => void} [finish] Called once they are laid out.
 */
export async function savePicture(name, width, content, finish) {
  try {
    const png = await asPng(width, content, finish);
    element("a", { href: URL.createObjectURL(png), download: name }).click();
  } catch (error) {
    alert(`No picture was saved: ${/** @type {Error} */ (error).message}`);
  }
}

/** @param {number} width @param {import("#common/dom.js").Child[]} content @param {() => void} [finish] */
async function asPng(width, content, finish) {
  const picture = element("div", "picture", ...content);
  picture.dataset.theme = document.documentElement.dataset.theme;
  picture.style.width = `${width}px`;
  const offscreen = element("div", "offscreen", picture);
  document.body.append(offscreen);
  finish?.();
  for (const table of picture.querySelectorAll("table")) fitTable(table);
  const height = picture.scrollHeight;
  freezeCanvases(picture);
  offscreen.remove();

  const scale = Math.min(devicePixelRatio, MAX_SIDE / height);
  const canvas = element("canvas", { width: width * scale, height: height * scale });
  const image = await asImage(picture, width, height);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  /** @type {Blob | null} */
  const png = await new Promise((resolve) => canvas.toBlob(resolve));
  if (!png) throw new Error("the picture is too large for this browser");
  return png;
}
