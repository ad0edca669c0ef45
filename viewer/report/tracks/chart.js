// Curves that share a scale.

import { SERIES_COLOURS } from "#common/constants.js";
import { element } from "#common/dom.js";
import { count, quantity } from "#common/format.js";
import { colour } from "#common/theme.js";
import { lazy } from "#report/columns.js";
import { moment } from "#report/report.js";
import { state, update } from "#report/state.js";
import { aroundPoint, paintScale, paintSteps, pointAt, valueAt } from "#report/tracks/steps.js";
import { legend, trackSwitch } from "#report/tracks/track.js";

/** @import { Chart, Group } from "#report/types.js" */
/** @import { Series, Track } from "#report/tracks/track.js" */

/** The most powers of ten that a log scale spans. */
const MOST_DECADES = 9;

/**
 * The curves with their values as parts of a log scale, which starts at a power of ten below the
 * least of them. A value of 0 lies at its foot.
 * @param {Series[]} all @param {number} ceiling
 */
function onLogScale(all, ceiling) {
  /** @param {number} least @param {number} value */
  const lesser = (least, value) => (value > 0 && value < least ? value : least);
  const least = all.reduce((least, it) => it.value.reduce(lesser, least), ceiling);
  const top = Math.log10(ceiling);
  const foot = Math.max(Math.ceil(Math.log10(least)) - 1, Math.ceil(top) - MOST_DECADES);
  const part = (/** @type {number} */ power) => Math.max(0, power - foot) / (top - foot);
  return {
    lowest: 10 ** foot,
    decades: Array.from({ length: Math.floor(top) - foot }, (_, above) => part(foot + 1 + above)),
    curves: all.map((it) => ({ ...it, value: it.value.map((value) => part(Math.log10(value))) })),
  };
}

/** @param {Chart} chart @param {Group} group @returns {Track} */
export function chartTrack({ name, unit, limit, curves, peak, ceiling, isLowerBound }, group) {
  const all = curves.map((curve) => {
    const isGap = (/** @type {number} */ index) => isLowerBound && curve.value[index] === 0;
    return { ...curve, unit, isGap };
  });
  const paintOf = (/** @type {number} */ index) => `series-${index % SERIES_COLOURS}`;
  const show = (value = 0) => quantity(value, unit);
  const atLeast = (value = 0) => (value > 0 ? `≥ ${show(value)}` : "none kept");
  const reading = isLowerBound ? atLeast : show;
  const line = limit ? { level: limit[1], text: `${limit[0]} ${show(limit[1])}` } : undefined;
  // The items are the first curve's points.
  const [main] = all;
  const isRate = unit?.endsWith("/s") ?? false;
  const log = lazy(() => onLogScale(all, ceiling));
  const isLog = () => isRate && state.isLog;
  /** The curves as they are drawn, and the top of that scale. */
  const drawn = () => (isLog() ? { curves: log().curves, top: 1 } : { curves: all, top: ceiling });
  const key = `log-${group.title}-${name}`;
  return {
    name,
    group,
    height: 62,
    badge: reading(peak),
    size: main.time.length,
    series: () => all.map((it) => ({ ...it, name: all.length > 1 ? `${name}: ${it.name}` : name })),
    caption: () => [
      element("span", {}, `peak ${reading(peak)}`),
      isRate && trackSwitch("log scale", key, state.isLog, () => update({ isLog: !state.isLog })),
      all.length > 1 && legend(all.map((it, index) => [it.name, paintOf(index)])),
    ],
    paint(scene, box) {
      for (const part of isLog() && !box.isFolded ? log().decades : [])
        scene.level(box.y(part), colour("rule"));
      const { curves, top } = drawn();
      for (const [index, series] of curves.entries()) {
        const options = {
          ceiling: top,
          end: group.end,
          paint: paintOf(index),
          isFilled: index === 0,
        };
        paintSteps(scene, box, series, options);
      }
      const text = isLog()
        ? `${count(log().lowest)} to ${show(ceiling)}, log scale`
        : show(ceiling);
      paintScale(scene, box, ceiling, text, line);
    },
    itemAt: (box, x, y) => pointAt(box, drawn().curves[0], drawn().top, x, y),
    outline: (box, index) =>
      aroundPoint(box, main.time[index], drawn().curves[0].value[index] / drawn().top),
    describe(index) {
      const time = main.time[index];
      const values = all.map(
        (it) => /** @type {[string, string]} */ ([it.name, reading(valueAt(it, time))]),
      );
      const fields = values.concat([["since", moment(time, group)]]);
      return { title: name, fields, start: time, end: time };
    },
    readout: (time) => all.map((it) => reading(valueAt(it, time))).join(" · "),
  };
}
