// Curves that share a scale.

import { SERIES_COLOURS } from "#common/constants.js";
import { element } from "#common/dom.js";
import { quantity } from "#common/format.js";
import { moment } from "#report/report.js";
import { aroundPoint, paintScale, paintSteps, pointAt, valueAt } from "#report/tracks/steps.js";
import { legend } from "#report/tracks/track.js";

/** @import { Chart, Group } from "#report/types.js" */
/** @import { Track } from "#report/tracks/track.js" */

/** @param {Chart} chart @param {Group} group @returns {Track} */
export function chartTrack({ name, unit, limit, curves, peak, ceiling }, group) {
  const all = curves.map((curve) => ({ ...curve, unit }));
  const paintOf = (/** @type {number} */ index) => `series-${index % SERIES_COLOURS}`;
  const show = (value = 0) => quantity(value, unit);
  const line = limit ? { level: limit[1], text: `${limit[0]} ${show(limit[1])}` } : undefined;
  // The items are the first curve's points.
  const [main] = all;
  return {
    name,
    group,
    height: 62,
    badge: show(peak),
    size: main.time.length,
    series: () => all.map((it) => ({ ...it, name: all.length > 1 ? `${name}: ${it.name}` : name })),
    caption: () => [
      element("span", {}, `peak ${show(peak)}`),
      all.length > 1 && legend(all.map((it, index) => [it.name, paintOf(index)])),
    ],
    paint(scene, box) {
      for (const [index, series] of all.entries()) {
        const options = { ceiling, end: group.end, paint: paintOf(index), isFilled: index === 0 };
        paintSteps(scene, box, series, options);
      }
      paintScale(scene, box, ceiling, show(ceiling), line);
    },
    itemAt: (box, x, y) => pointAt(box, main, ceiling, x, y),
    outline: (box, index) => aroundPoint(box, main.time[index], main.value[index] / ceiling),
    describe(index) {
      const time = main.time[index];
      const values = all.map(
        (it) => /** @type {[string, string]} */ ([it.name, show(valueAt(it, time))]),
      );
      const fields = values.concat([["since", moment(time, group)]]);
      return { title: name, fields, start: time, end: time };
    },
    readout: (time) => all.map((it) => show(valueAt(it, time))).join(" · "),
  };
}
