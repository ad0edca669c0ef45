// The surface beside the sliders, with the menus that choose it. A click on it moves them.

import { element, fill } from "#common/dom.js";
import { cssColour } from "#common/theme.js";
import {
  choiceOf,
  choose,
  chooseSurface,
  pointNear,
  surfaceChoice,
} from "#sweep/live/selection.js";
import { panel } from "#sweep/panel.js";
import { nearest, surfaceOf } from "#sweep/surface.js";

/** @import { Contours, Point } from "#sweep/figure.js" */
/** @import { Description, Slider } from "#sweep/live/selection.js" */
/** @import { PlotArea } from "#sweep/plot.js" */

const MOST_HEIGHT = 300;
const DOT_RADIUS = 4;

/** A dot, a line or a box, which shows on any shade. @param {PlotArea} plot @param {Slider[]} axes */
function markSelection(plot, axes) {
  const [x, y] = axes.map(choiceOf);
  /** @type {Point[]} */
  const box = [
    [x.from, y.from],
    [x.to, y.from],
    [x.to, y.to],
    [x.from, y.to],
    [x.from, y.from],
  ];
  plot.lines([box], { colour: "background", width: 4 });
  plot.lines([box], { colour: "series-1", width: 2 });
  if (x.from < x.to || y.from < y.to) return;
  const { context } = plot;
  context.beginPath();
  context.arc(...plot.at(box[0]), DOT_RADIUS + 1, 0, 2 * Math.PI);
  Object.assign(context, {
    fillStyle: cssColour("series-1"),
    strokeStyle: cssColour("background"),
  });
  context.fill();
  context.stroke();
}

/** @param {Description} model @param {Contours} contours @param {number} width @param {() => void} moved */
export function drawSurface({ sliders }, contours, width, moved) {
  const content = surfaceOf(contours, Math.min(MOST_HEIGHT, Math.round(0.7 * width)));
  // They are those of the surface that is shown, which may be an earlier choice.
  const sides = [contours.x, contours.y];
  const axes = sides.flatMap(({ name }) => sliders.filter((it) => it.name === name));
  /** @type {typeof content} */
  const live = {
    ...content,
    draw(context, area) {
      const plot = content.draw(context, area);
      markSelection(plot, axes);
      return plot;
    },
    spot(point) {
      const spot = content.spot(point);
      const pick = () => {
        for (const [index, side] of sides.entries()) {
          const value = side.values[nearest(side, point[index]).index];
          choose(axes[index], pointNear(axes[index], value));
        }
        moved();
      };
      return spot && { ...spot, pick };
    },
  };
  return panel(live, width);
}

/** Its `update` shows the choice. @param {Description} model @param {() => void} moved */
export function menusOf(model, moved) {
  const names = model.sliders.map((it) => it.name);
  const chosenNames = () => {
    const choice = surfaceChoice(model);
    return choice && { x: choice.x.name, y: choice.y.name, metric: choice.metric };
  };
  /** @param {"x" | "y" | "metric"} key @param {string} label @param {string[]} options */
  const menu = (key, label, options) => {
    const select = element("select", { ariaLabel: label });
    fill(
      select,
      options.map((it) => new Option(it, it)),
    );
    select.onchange = () => {
      const before = chosenNames();
      if (!before) return;
      const after = { ...before, [key]: select.value };
      // To take the other axis's parameter is to swap them.
      chooseSurface(after.x === after.y ? { ...after, x: before.y, y: before.x } : after);
      moved();
    };
    return { key, select, label: element("label", {}, element("span", "faint", label), select) };
  };
  const menus = [
    menu("metric", "Metric", model.metrics),
    menu("x", "Across", names),
    menu("y", "Up", names),
  ];
  return {
    element: element("div", "menus", ...menus.map((it) => it.label)),
    update() {
      for (const { key, select } of menus) select.value = chosenNames()?.[key] ?? "";
    },
  };
}
