// One resource on one ring, against its capacity: how much is in use, or each scope's figures.

import { element } from "../../common/dom.js";
import { amount, quantity, share } from "../../common/format.js";
import { highest, lazy } from "../columns.js";
import { describeSite, moment } from "../report.js";
import { FIGURES, figuresAt, PHASES, recordOf } from "./samples.js";
import {
  aroundPoint,
  ceilingFor,
  paintPoints,
  paintScale,
  paintSteps,
  pointAt,
  valueAt,
} from "./steps.js";
import { legend } from "./track.js";

/** @import { Fields } from "../../common/dom.js" */
/** @import { Gauge, Group } from "../types.js" */
/** @import { Box, Series, Track } from "./track.js" */

const PHASE_PAINTS = ["series-2", "series-3", "series-1"];
/** Beside a gauge that reaches this part of its capacity, those that don't start folded. */
const NOTABLE = 0.2;
const FIGURE_PAINTS = ["series-0", "series-2", "series-1"];

/** How worrying it is to use this part of a capacity. @param {number} [part] */
export function toneOfShare(part = 0) {
  return part >= 1 ? "bad" : part >= 0.8 ? "warning" : "";
}

/** Those of a run's gauges that would only push the ones that matter out of sight. @param {Group} group */
export function minorGauges({ tracks }) {
  const gauges = tracks.filter((it) => it.kind === "gauge");
  const peaks = gauges.map(({ level }) => level[highest(level)]);
  const parts = gauges.map(({ capacity }, index) => peaks[index] / (capacity || Number.NaN));
  const least = parts.some((part) => part >= NOTABLE) ? NOTABLE : 0;
  return gauges.length <= 3
    ? []
    : gauges.filter((_, index) => peaks[index] === 0 || parts[index] < least);
}

/**
 * @param {Gauge} gauge @param {Group} group
 * @param {Float64Array} samples Those of its points.
 * @param {() => Series[]} all The items are the first one's points.
 * @param {number} peak
 * @returns {Omit<Track, "paint"> & {ceilingIn: (box: Box) => number, paintScale: Track["paint"]}}
 */
function common({ name, unit, capacity }, group, samples, all, peak) {
  const ceiling = ceilingFor(peak, capacity ?? 0);
  // A folded track has no labels to say that it is not drawn against its capacity.
  const ceilingIn = (/** @type {Box} */ box) =>
    box.isFolded ? Math.max(ceiling, capacity ?? 0) : ceiling;
  const show = (/** @type {number} */ value) => quantity(value, unit);
  const limit = capacity ? { level: capacity, text: `capacity ${show(capacity)}` } : undefined;
  const ofCapacity = (/** @type {number} */ value) =>
    capacity
      ? `${amount(value, unit)} of ${show(capacity)} (${share(value / capacity)})`
      : show(value);
  return {
    name,
    group,
    ceilingIn,
    height: 66,
    badge: capacity ? share(peak / capacity) : amount(peak, unit),
    size: samples.length,
    caption: () => [
      element("span", toneOfShare(capacity ? peak / capacity : 0), `peak ${ofCapacity(peak)}`),
    ],
    paintScale: (scene, box) =>
      paintScale(scene, box, ceilingIn(box), amount(ceiling, unit), limit),
    itemAt: (box, x, y) => pointAt(box, all()[0], ceilingIn(box), x, y),
    outline: (box, index) =>
      aroundPoint(box, all()[0].time[index], all()[0].value[index] / ceilingIn(box)),
    describe(index) {
      const { phase, task, site, tid } = recordOf(group, samples[index]);
      const time = all()[0].time[index];
      /** @type {Fields} */
      const values = all().map((it) => [it.name, ofCapacity(it.value[index])]);
      const fields = values.concat([
        ["record", task ? `task ${task}` : phase],
        ["scope", describeSite(site)],
        ["thread", tid > 0 && String(tid)],
        ["at", moment(time, group)],
      ]);
      return { title: name, fields, start: time, end: time };
    },
    readout(time) {
      const values = all().map((it) => valueAt(it, time));
      return values
        .map((it) => (it === undefined ? "" : show(it)))
        .filter(Boolean)
        .join(" · ");
    },
  };
}

/** @param {Gauge} gauge @param {Group} group @returns {Track} */
export function occupancyTrack(gauge, group) {
  const { sample, level, unit, capacity } = gauge;
  const { samples, origins } = group;
  const all = lazy(() => {
    const time = new Float64Array(sample.length);
    for (let index = 0; index < time.length; index++) time[index] = samples.time[sample[index]];
    return [{ name: "in use", unit, time, value: level }];
  });
  const base = common(gauge, group, sample, all, level[highest(level)]);
  return {
    ...base,
    series: () => [{ ...all()[0], name: gauge.name }],
    caption: () => [
      ...base.caption(),
      legend([0, 2, 1].map((it) => [PHASES[it], PHASE_PAINTS[it]])),
    ],
    paint(scene, box) {
      const ceiling = base.ceilingIn(box);
      const [series] = all();
      const alarm = capacity || Infinity;
      paintSteps(scene, box, series, {
        ceiling,
        end: group.end,
        paint: "series-0",
        isFilled: true,
        alarm,
      });
      base.paintScale(scene, box);
      const phaseOf = (/** @type {number} */ index) => origins.phase[samples.origin[sample[index]]];
      paintPoints(scene, box, series, ceiling, (index) => PHASE_PAINTS[phaseOf(index)]);
    },
  };
}

/** @param {Gauge} gauge @param {Group} group @returns {Track} */
export function perScopeTrack(gauge, group) {
  const { exits, unit } = gauge;
  const all = lazy(() => {
    const time = exits.sample.map((sample) => group.samples.time[sample]);
    const live = time.map((_, exit) => figuresAt(gauge, exit)[1]);
    const values = [exits.highWater, live, exits.allocated];
    return values.map((value, index) => ({ name: FIGURES[index], unit, time, value }));
  });
  const peak = Math.max(...all().map(({ value }) => value[highest(value)]));
  const base = common(gauge, group, exits.sample, all, peak);
  return {
    ...base,
    height: 80,
    series: () => all().map((it) => ({ ...it, name: `${gauge.name}: ${it.name}` })),
    caption: () => [
      ...base.caption(),
      legend(FIGURES.map((it, index) => [it, FIGURE_PAINTS[index]])),
    ],
    paint(scene, box) {
      const ceiling = base.ceilingIn(box);
      for (const [figure, series] of all().entries()) {
        const paint = FIGURE_PAINTS[figure];
        paintSteps(scene, box, series, { ceiling, end: group.end, paint, isFilled: figure === 0 });
        paintPoints(scene, box, series, ceiling, () => paint);
      }
      base.paintScale(scene, box);
    },
  };
}
