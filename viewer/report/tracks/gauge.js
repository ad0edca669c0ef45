// One resource on one ring, against its capacity: how much is in use, or each scope's figures.

import { element } from "#common/dom.js";
import { amount, quantity, share } from "#common/format.js";
import { lazy } from "#report/columns.js";
import { describeSite, moment } from "#report/report.js";
import { FIGURES, figuresAt, PHASES, recordOf } from "#report/tracks/samples.js";
import {
  aroundPoint,
  paintPoints,
  paintScale,
  paintSteps,
  pointAt,
  valueAt,
} from "#report/tracks/steps.js";
import { legend } from "#report/tracks/track.js";

/** @import { Fields } from "#common/dom.js" */
/** @import { Gauge, Group, Pool } from "#report/types.js" */
/** @import { Box, Series, Track } from "#report/tracks/track.js" */

const PHASE_PAINTS = ["series-2", "series-3", "series-1"];
/** Beside a gauge that reaches this part of its capacity, those that don't start folded. */
const NOTABLE = 0.2;
const FIGURE_PAINTS = ["series-0", "series-2", "series-1"];

/** How worrying it is to use this part of a capacity. @param {number} [part] */
export function toneOfShare(part = 0) {
  return part >= 1 ? "bad" : part >= 0.8 ? "warning" : "";
}

/** @param {number} value @param {number | null} capacity @param {string | null} [unit] */
export function ofCapacity(value, capacity, unit) {
  if (!capacity) return quantity(value, unit);
  return `${amount(value, unit)} of ${quantity(capacity, unit)} (${share(value / capacity)})`;
}

/** Returns the gauges that start folded, so that the ones that matter stay in sight. @param {Group} group */
export function minorGauges({ tracks }) {
  const canFold = (/** @type {Gauge | Pool} */ it) =>
    it.kind === "gauge" || it.marks.kind.length === 0;
  const gauges = tracks.filter((it) => it.kind === "gauge" || it.kind === "pool").filter(canFold);
  const parts = gauges.map(({ peak, capacity }) => peak / (capacity || Number.NaN));
  const least = parts.some((part) => part >= NOTABLE) ? NOTABLE : 0;
  return gauges.length <= 3
    ? []
    : gauges.filter(({ peak }, index) => peak === 0 || parts[index] < least);
}

/**
 * @param {Gauge} gauge @param {Group} group
 * @param {Gauge | Gauge["exits"]} points The samples that are drawn, and their scale.
 * @param {() => Series[]} all The items are the first one's points.
 * @returns {Omit<Track, "paint"> & {ceilingIn: (box: Box) => number, paintScale: Track["paint"]}}
 */
function common({ name, unit, capacity }, group, { sample: samples, peak, ceiling }, all) {
  // A folded track has no labels to say that it is not drawn against its capacity.
  const ceilingIn = (/** @type {Box} */ box) =>
    box.isFolded ? Math.max(ceiling, capacity ?? 0) : ceiling;
  const show = (/** @type {number} */ value) => quantity(value, unit);
  const limit = capacity ? { level: capacity, text: `capacity ${show(capacity)}` } : undefined;
  return {
    name,
    group,
    ceilingIn,
    height: 66,
    badge: capacity ? share(peak / capacity) : amount(peak, unit),
    size: samples.length,
    caption: () => [
      element(
        "span",
        toneOfShare(capacity ? peak / capacity : 0),
        `peak ${ofCapacity(peak, capacity, unit)}`,
      ),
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
      const values = all().map((it) => [it.name, ofCapacity(it.value[index], capacity, unit)]);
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
  const base = common(gauge, group, gauge, all);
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
  const base = common(gauge, group, exits, all);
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
