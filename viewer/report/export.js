// The page as one picture: every track, whether or not it is scrolled into sight, and every panel.

import { element } from "#common/dom.js";
import { savePicture } from "#common/picture.js";
import { answers } from "#report/answers.js";
import { AXIS_NAME, RULER_HEIGHT } from "#report/axis.js";
import { filledPanels, PADDING } from "#report/drawer.js";
import { layout } from "#report/layout.js";
import { placeNames } from "#report/names.js";
import { fixedNotes } from "#report/notes.js";
import { paintOverview, showOverview } from "#report/overview.js";
import { paintSelection, paintTracks } from "#report/painter.js";
import { hasTimeline } from "#report/report.js";
import { Scene } from "#report/scene.js";

const LEAST_WIDTH = 1200;
/** Tracks that are higher than this are drawn with fewer pixels. */
const MOST_PIXELS_HIGH = 16_000;

/** The overview and the timeline. They are painted once they are laid out. */
function tracks() {
  const [whole, plot, names] = [element("canvas"), element("canvas", "tracks"), element("div")];
  const room = element("div", {}, plot);
  const gutter = element("div", "names", element("div", "corner", AXIS_NAME), names);
  const parts = [
    element("div", "overview", element("div", "corner", "Overview"), element("div", {}, whole)),
    element("div", "timeline", gutter, room),
  ];
  const paint = () => {
    // Names may wrap otherwise than on the screen.
    const onScreen = { ...layout };
    placeNames(names);
    const [width, height] = [room.clientWidth, layout.height + RULER_HEIGHT];
    const ratio = Math.min(devicePixelRatio, MOST_PIXELS_HIGH / height);
    const scene = new Scene().clear(width, height, ratio);
    paintTracks(scene, 0);
    paintSelection(scene.show(plot), scene, 0);
    showOverview(paintOverview(new Scene(), width), whole);
    Object.assign(layout, onScreen);
  };
  return { parts, paint };
}

/** @param {string} title */
export function exportPicture(title) {
  const width = Math.max(LEAST_WIDTH, innerWidth);
  const panels = filledPanels().flatMap(({ name, render }) => [
    element("div", "toolbar", element("h1", {}, name)),
    element("div", "panel", ...render(width - 2 * PADDING)),
  ]);
  const timeline = hasTimeline ? tracks() : undefined;
  const heading = element("div", "toolbar", element("h1", {}, title));
  const content = [heading, answers(), fixedNotes(), ...(timeline?.parts ?? []), ...panels];
  return savePicture("report.png", width, content, timeline?.paint);
}
