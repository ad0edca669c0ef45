// One resource on one ring, against its capacity: how much is in use, or each scope's figures.

import { element } from "#common/dom.js";
import { amount, quantity } from "#common/format.js";
import { textWidth } from "#common/text.js";
import { cssColour } from "#common/theme.js";
import { lazy } from "#report/columns.js";
import { fullness, NOTABLE, shareOf, toneOfShare, usable, withShare } from "#report/fullness.js";
import { PHASES } from "#report/moments.js";
import { describeSite, moment } from "#report/report.js";
import { FIGURES, figuresAt, recordOf } from "#report/tracks/samples.js";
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
const UNSAMPLED = "no later sample";
const FIGURE_PAINTS = ["series-0", "series-2", "series-1"];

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
function common(gauge, group, { sample: samples, peak, ceiling }, all) {
  const { name, unit, capacity, end } = gauge;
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
    badge: capacity ? shareOf(peak, gauge) : amount(peak, unit),
    size: samples.length,
    caption: () => [
      element("span", toneOfShare(fullness(peak, gauge)), `peak ${withShare(peak, gauge)}`),
    ],
    paintScale(scene, box) {
      paintScale(scene, box, ceilingIn(box), amount(ceiling, unit), limit);
      const [from, to] = [Math.max(0, box.x(end)) + 10, Math.min(box.width, box.x(group.end))];
      if (!box.isFolded && to - from > textWidth(UNSAMPLED))
        scene.text(UNSAMPLED, from, box.y(0) - 5, cssColour("faint"));
    },
    itemAt: (box, x, y) => pointAt(box, all()[0], ceilingIn(box), x, y),
    outline: (box, index) =>
      aroundPoint(box, all()[0].time[index], all()[0].value[index] / ceilingIn(box)),
    describe(index) {
      const { phase, task, site, tid } = recordOf(group, samples[index]);
      const time = all()[0].time[index];
      /** @type {Fields} */
      const values = all().map((it) => [it.name, withShare(it.value[index], gauge)]);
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

/** @param {Group} group @param {Float64Array} time @returns {Series["isGap"]} */
function gapsOf({ longestStep, merged }, time) {
  if (longestStep === null) return undefined;
  // Thinning takes samples away too.
  const longest = Math.max(longestStep, 2 * merged.curves);
  return (index) => time[index + 1] - time[index] > longest;
}

/** @param {Gauge} gauge @param {Group} group @returns {Track} */
export function occupancyTrack(gauge, group) {
  const { sample, level, unit, end } = gauge;
  const { samples } = group;
  const all = lazy(() => {
    const time = new Float64Array(sample.length);
    for (let index = 0; index < time.length; index++) time[index] = samples.time[sample[index]];
    return [{ name: "in use", unit, time, value: level, end, isGap: gapsOf(group, time) }];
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
      const alarm = usable(gauge);
      paintSteps(scene, box, series, {
        ceiling,
        end,
        paint: "series-0",
        isFilled: true,
        alarm,
      });
      base.paintScale(scene, box);
      const phaseOf = (/** @type {number} */ index) => samples.phase[sample[index]];
      paintPoints(scene, box, series, ceiling, (index) => PHASE_PAINTS[phaseOf(index)]);
    },
  };
}

/** @param {Gauge} gauge @param {Group} group @returns {Track} */
export function perScopeTrack(gauge, group) {
  const { exits, unit, end } = gauge;
  const all = lazy(() => {
    const time = exits.sample.map((sample) => group.samples.time[sample]);
    const values = [time.slice(), time.slice(), exits.allocated];
    for (let exit = 0; exit < time.length; exit++)
      [values[0][exit], values[1][exit]] = figuresAt(gauge, group, exit);
    const isGap = gapsOf(group, time);
    return values.map((value, index) => ({ name: FIGURES[index], unit, time, value, end, isGap }));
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
        paintSteps(scene, box, series, { ceiling, end, paint, isFilled: figure === 0 });
        paintPoints(scene, box, series, ceiling, () => paint);
      }
      base.paintScale(scene, box);
    },
  };
}
