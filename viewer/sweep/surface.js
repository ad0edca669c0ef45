// A surface as filled contours, beside the key to their shades.

import { element } from "#common/dom.js";
import { css, heat } from "#common/theme.js";
import { margin, PlotArea } from "#sweep/plot.js";

/** @import { Contours, SurfaceAxis } from "#sweep/figure.js" */

const KEY_WIDTH = 16;

/** The simulated value that is nearest, and the stretch for which it is. @param {SurfaceAxis} parameter @param {number} at */
export function nearest({ values }, at) {
  /** Between a value and the next. @param {number} index */
  const border = (index) =>
    ((values[index] ?? values[0]) + (values[index + 1] ?? values[index])) / 2;
  const index = values.findLastIndex((_, index) => index === 0 || border(index - 1) <= at);
  return { index, from: border(index - 1), to: border(index) };
}

/** @param {Contours} contours @param {number} height @returns {import("#sweep/panel.js").Content} */
export function surfaceOf({ title, x, y, key, bands, means }, height) {
  return {
    kind: "surface",
    title,
    legend: [element("span", "faint upright", `↑ ${y.name}`)],
    height,
    foot: [`${x.name} →`],
    draw(context, area) {
      const strip = new PlotArea(context, { ...area, left: area.right - KEY_WIDTH }, x.axis, key);
      const left = margin(context, y.axis);
      const right = strip.area.left - margin(context, key) - 24;
      const plot = new PlotArea(context, { ...area, left, right }, x.axis, y.axis);
      for (const band of bands) {
        const style = css(heat(band.shade));
        plot.polygons(band.polygons, style);
        strip.fill([x.axis.from, band.from], [x.axis.to, band.to], style);
      }
      for (const band of bands) plot.lines(band.edges, { colour: "background", width: 0.75 });
      strip.frame();
      plot.frame();
      plot.labelX();
      return plot;
    },
    spot(point) {
      const [across, up] = [nearest(x, point[0]), nearest(y, point[1])];
      return {
        title: `${title}: ${means[up.index][across.index]}`,
        fields: [
          [x.name, x.labels[across.index]],
          [y.name, y.labels[up.index]],
        ],
        corners: [
          [across.from, up.from],
          [across.to, up.to],
        ],
      };
    },
  };
}
