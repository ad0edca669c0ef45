// The page as one picture: every track, whether or not it is scrolled into sight, and every panel.

import { element } from "#common/dom.js";
import { savePicture } from "#common/picture.js";
import { answers } from "#report/answers.js";
import { AXIS_NAME, RULER_HEIGHT } from "#report/axis.js";
import { filledPanels, PADDING } from "#report/drawer.js";
import { layout } from "#report/layout.js";
import { fixedNotes } from "#report/notes.js";
import { paintOverview, showOverview } from "#report/overview.js";
import { paintSelection, paintTracks, stripNames } from "#report/painter.js";
import { hasTimeline } from "#report/report.js";
import { Scene } from "#report/scene.js";

const LEAST_WIDTH = 1200;
/** Tracks that are higher than this are drawn with fewer pixels. */
const MOST_PIXELS_HIGH = 16_000;

/** @param {number} width */
function tracks(width) {
  const gutter = Number.parseFloat(getComputedStyle(document.body).getPropertyValue("--gutter"));
  const [plotWidth, height] = [width - gutter, layout.height + RULER_HEIGHT];
  const scene = new Scene().clear(
    plotWidth,
    height,
    Math.min(devicePixelRatio, MOST_PIXELS_HIGH / height),
  );
  const canvas = element("canvas");
  paintTracks(scene, 0);
  paintSelection(scene.show(canvas), scene, 0);
  const whole = showOverview(paintOverview(new Scene(), plotWidth), element("canvas"));
  const names = element("div", "names", element("div", "corner", AXIS_NAME), ...stripNames());
  return [
    element("div", "overview", element("div", "corner", "Overview"), element("div", {}, whole)),
    element("div", "timeline", names, element("div", {}, canvas)),
  ];
}

/** @param {string} title */
export function exportPicture(title) {
  const width = Math.max(LEAST_WIDTH, innerWidth);
  const panels = filledPanels().flatMap(({ name, render }) => [
    element("div", "toolbar", element("h1", {}, name)),
    element("div", "panel", ...render(width - 2 * PADDING)),
  ]);
  return savePicture("report.png", width, [
    element("div", "toolbar", element("h1", {}, title)),
    answers(),
    fixedNotes(),
    ...(hasTimeline ? tracks(width) : []),
    ...panels,
  ]);
}
