//! The panels of curves: resources, charts, quantile bands and heatmaps.

use std::ops::Range;

use super::panel::Panel;
use super::time_axis::TimeAxis;
use crate::picture::palette::{BACKGROUND, BLUE, Colour, GREEN, ORANGE, RED, TEXT, ramp};
use crate::picture::{Area, Axis, Canvas, Legend, Pen, PlotArea, Quantity, Swatch, Tick, ceiling};
use crate::timeline::curves::{Band, Curve, Heatmap};
use crate::timeline::{self, Chart, Gauge, Group, LONGEST_STEP, Track};
use scopestats_model::units::{amount, duration, unit_after, usage};
use scopestats_model::{Catalog, Phase, present};
use scopestats_text::describe;

pub const HEIGHT: f32 = 72.0;
const HEADROOM: f64 = 1.1;
const CURVE_PENS: [Pen; 3] = [
    Pen::solid(BLUE, 1.0),
    Pen::solid(ORANGE, 1.0),
    Pen::solid(GREEN, 1.0),
];
pub const LIMIT: Pen = Pen::dashed(RED, 1.25);
/// More readings than this would be a smear of dots.
const MAX_DOTS: usize = 400;
const PHASES: [(Phase, Colour, &str); 3] = [
    (Phase::Begin, GREEN, "begin"),
    (Phase::Task, ORANGE, "task"),
    (Phase::End, TEXT, "end"),
];

/// `None` for lanes and pools.
pub fn panel<'a>(track: &'a Track, group: &'a Group, catalog: &Catalog) -> Option<Panel<'a>> {
    let (mut title, mut legend) = (track.name.clone(), Legend::default());
    let y = match &track.plot {
        timeline::Plot::Lanes(_) | timeline::Plot::Pool(_) => return None,
        timeline::Plot::Gauge(index) => {
            let gauge = &group.resources.gauges[*index];
            describe_gauge(gauge, group, catalog, &mut title, &mut legend)
        }
        timeline::Plot::Chart(chart) => describe_chart(chart, &mut title, &mut legend),
        timeline::Plot::Band(band) => {
            legend.add(Swatch::Line(CURVE_PENS[0]), "p50");
            legend.add(Swatch::Line(CURVE_PENS[1]), "p99");
            let [least, highest] = band.ends();
            title += &format!(": highest p99 {}", duration(highest as u64));
            match band.needs_log_scale() {
                true => duration_axis(on_bins(least) as usize..on_bins(highest) as usize + 2),
                false => up_to(highest, Quantity::Nanoseconds),
            }
        }
        timeline::Plot::Heatmap(heatmap) => {
            legend.add(Swatch::Ramp, "few to many");
            duration_axis(heatmap.keys())
        }
    };
    Some(Panel {
        title,
        legend,
        key: Legend::default(),
        y,
        height: HEIGHT,
        has_time_labels: false,
        draw: Box::new(move |canvas, plot, scale| {
            let mut painter = CurvePainter {
                canvas,
                plot,
                scale,
                group,
            };
            painter.track(track);
        }),
    })
}

/// The colour under a curve, and between two.
fn fill_colour() -> Colour {
    BLUE.mixed(BACKGROUND, 0.8)
}

pub fn up_to(top: f64, quantity: Quantity) -> Axis {
    Axis::new(0.0, HEADROOM * top, quantity, 4)
}

/// The top of a gauge's scale, and its capacity if that is on the scale.
fn gauge_scale(gauge: &Gauge) -> (f64, Option<f64>) {
    let capacity = gauge.capacity.filter(|&it| it > 0).map(|it| it as f64);
    let top = ceiling(gauge.peak().map_or(0, |it| it.level) as f64, capacity);
    (top, capacity.filter(|&it| it <= top))
}

fn describe_gauge(
    gauge: &Gauge,
    group: &Group,
    catalog: &Catalog,
    title: &mut String,
    legend: &mut Legend,
) -> Axis {
    let unit = catalog.resource(gauge.resource).unit.as_deref();
    let origin = |sample: u32| {
        let resources = &group.resources;
        resources.origins[resources.samples[sample as usize].origin as usize]
    };
    let highest = gauge.peak();
    let peak = highest.map_or(0, |it| it.level);
    *title += &format!(": peak {}", amount(peak, unit));
    if let Some(capacity @ 1..) = gauge.capacity {
        let share = usage(peak, capacity, gauge.reserved);
        *title += &format!(" of {} ({share})", amount(capacity, unit));
    }
    if let Some(reading) = highest {
        let site = catalog.site(origin(reading.sample).site);
        *title += &format!(" in {}", describe(site));
        if origin(reading.sample).phase == Phase::Task {
            let task = group.resources.samples[reading.sample as usize].task_id;
            title.extend(present(task).map(|id| format!(", task {id}")));
        }
    }

    for (phase, colour, name) in PHASES {
        let mut phases = gauge.readings.iter().map(|it| origin(it.sample).phase);
        if gauge.readings.len() <= MAX_DOTS && phases.any(|it| it == phase) {
            legend.add(Swatch::Dot(colour), name);
        }
    }
    let (top, capacity) = gauge_scale(gauge);
    if capacity.is_some() {
        legend.add(Swatch::Line(LIMIT), "capacity");
    }
    up_to(top, Quantity::of(unit))
}

fn describe_chart(chart: &Chart, title: &mut String, legend: &mut Legend) -> Axis {
    let mut points = chart.curves.iter().flat_map(|it| &it.points);
    let quantity = match points.all(|it| it.1.fract() == 0.0) {
        true => Quantity::of(chart.unit.as_deref()),
        false => Quantity::Real,
    };
    let peak = chart.curves.first().map_or(0.0, Curve::peak);
    let least = if chart.is_lower_bound {
        "at least "
    } else {
        ""
    };
    *title += &format!(": peak {least}{}", quantity.text(peak));
    if let (Some(unit), Quantity::Real | Quantity::Whole) = (&chart.unit, quantity) {
        let unit = if peak == 1.0 {
            &unit_after(1, unit)
        } else {
            unit
        };
        *title += &format!("{}{unit}", if unit.starts_with('/') { "" } else { " " });
    }
    if chart.curves.len() > 1 {
        for (curve, pen) in chart.curves.iter().zip(CURVE_PENS) {
            legend.add(Swatch::Line(pen), &curve.name);
        }
    }
    if let Some((name, level)) = &chart.limit {
        let name = format!("{name} {}", quantity.text(*level));
        legend.add(Swatch::Line(LIMIT), name);
    }
    let limit = chart.limit.as_ref().map_or(0.0, |it| it.1);
    let top = chart.curves.iter().map(Curve::peak).fold(limit, f64::max);
    up_to(top, quantity)
}

/// Where a duration lies on a [`duration_axis`].
fn on_bins(ns: f64) -> f64 {
    Heatmap::SCALE.key(ns as u64) as f64 + 0.5
}

/// The axis counts bins. It has ticks at powers of ten, or at its ends if it holds fewer than two.
fn duration_axis(keys: Range<usize>) -> Axis {
    let (from, to) = (keys.start as f64, keys.end as f64);
    let tick = |at: f64, ns: f64| Tick {
        at,
        label: Quantity::Nanoseconds.text(ns),
    };
    let decade = |ns: u64| tick(on_bins(ns as f64), ns as f64);
    let decades = (0..20).map(|power| decade(10u64.pow(power)));
    let decades: Vec<_> = decades.filter(|it| (from..to).contains(&it.at)).collect();
    let edge = |key: f64| tick(key, Heatmap::SCALE.edge(key as i128) as f64);
    let ticks = match decades.len() {
        0 | 1 => vec![edge(from), edge(to)],
        count => decades.into_iter().step_by(count.div_ceil(4)).collect(),
    };
    Axis { from, to, ticks }
}

struct CurvePainter<'a> {
    canvas: &'a mut Canvas,
    plot: &'a PlotArea<'a>,
    scale: &'a TimeAxis,
    group: &'a Group,
}

impl CurvePainter<'_> {
    fn track(&mut self, track: &Track) {
        match &track.plot {
            timeline::Plot::Lanes(_) | timeline::Plot::Pool(_) => {}
            timeline::Plot::Gauge(index) => self.gauge(&self.group.resources.gauges[*index]),
            timeline::Plot::Chart(chart) => {
                for (index, curve) in chart.curves.iter().enumerate() {
                    let pen = CURVE_PENS[index % CURVE_PENS.len()];
                    let is_gap = |value, _| chart.is_lower_bound && value == 0.0;
                    self.steps(curve, self.group.end, pen, index == 0, is_gap);
                }
                self.limit(chart.limit.as_ref().map(|it| it.1));
            }
            timeline::Plot::Band(band) => self.band(band),
            timeline::Plot::Heatmap(heatmap) => self.heatmap(heatmap),
        }
    }

    fn at(&self, time: u64, value: f64) -> [f32; 2] {
        self.plot.at(self.scale.at(time), value)
    }

    /// Draws the curve as rectangles, which stay crisp and quick however many there are.
    /// `is_gap` takes a step's value and its length.
    fn steps(
        &mut self,
        curve: &Curve,
        end: u64,
        pen: Pen,
        is_filled: bool,
        is_gap: impl Fn(f64, u64) -> bool,
    ) {
        let mut points = Vec::from_iter(curve.thinned(self.scale.pixel()));
        points.extend(points.last().map(|&(time, value)| (end.max(time), value)));
        let known =
            (points.windows(2)).filter(|it| !is_gap(it[0].1, it[1].0.saturating_sub(it[0].0)));
        let pairs = Vec::from_iter(
            known.map(|it| [it[0], it[1]].map(|(time, value)| self.at(time, value))),
        );
        let (fill, bottom) = (fill_colour(), self.plot.area.bottom);
        for &[from, [x, _]] in pairs.iter().filter(|_| is_filled) {
            self.canvas.fill(Area::new(from, [x, bottom]), fill);
        }
        for [from, to] in pairs {
            let bend = [to[0], from[1]];
            for line in [Area::new(from, bend), Area::new(bend, to)] {
                self.canvas.fill(line.grown(pen.width / 2.0), pen.colour);
            }
        }
    }

    fn limit(&mut self, level: Option<f64>) {
        if let Some(level) = level {
            let ends = [self.plot.x.from, self.plot.x.to].map(|x| self.plot.at(x, level));
            self.canvas.line(&ends, LIMIT);
        }
    }

    fn gauge(&mut self, gauge: &Gauge) {
        let resources = &self.group.resources;
        let longest = LONGEST_STEP.max(2 * self.scale.pixel());
        let is_gap = |_, length| self.group.is_partial && length > longest;
        self.steps(
            &resources.occupancy(gauge),
            gauge.end,
            CURVE_PENS[0],
            true,
            is_gap,
        );
        self.limit(gauge_scale(gauge).1);
        if gauge.readings.len() > MAX_DOTS {
            return;
        }
        for reading in &gauge.readings {
            let sample = resources.samples[reading.sample as usize];
            let phase = resources.origins[sample.origin as usize].phase;
            if let Some(&(_, colour, _)) = PHASES.iter().find(|it| it.0 == phase) {
                (self.canvas).dot(self.at(sample.time, reading.level as f64), colour);
            }
        }
    }

    /// A faint line bridges empty frames, and the dots show which frames have a figure.
    fn band(&mut self, band: &Band) {
        let is_log = band.needs_log_scale();
        let place = |(frame, quantiles): (usize, &Option<[f64; 2]>)| {
            let [start, end] = [frame, frame + 1].map(|it| band.frames.start_of(it));
            let height = |ns| if is_log { on_bins(ns) } else { ns };
            Some((*quantiles)?.map(|ns| self.at(start.midpoint(end), height(ns))))
        };
        let frames = Vec::from_iter(band.quantiles.iter().enumerate().map(place));
        let medians = Vec::from_iter(frames.iter().flatten().map(|it| it[0]));
        self.canvas.line(&medians, Pen::solid(fill_colour(), 1.0));
        let has_dots = medians.len() < frames.len() || medians.len() == 1;
        for filled in frames.split(Option::is_none).filter(|it| !it.is_empty()) {
            let curves =
                [0, 1].map(|which| Vec::from_iter(filled.iter().flatten().map(|it| it[which])));
            let outline = curves[0].iter().chain(curves[1].iter().rev()).copied();
            self.canvas.polygons(&[outline.collect()], fill_colour());
            for (points, pen) in curves.iter().zip(CURVE_PENS).rev() {
                self.canvas.line(points, pen);
                for &point in points.iter().filter(|_| has_dots) {
                    self.canvas.dot(point, pen.colour);
                }
            }
        }
    }

    fn heatmap(&mut self, heatmap: &Heatmap) {
        let most = heatmap.counts.iter().flatten().copied().max().unwrap_or(0);
        for (frame, counts) in heatmap.counts.iter().enumerate() {
            let [start, end] = [frame, frame + 1].map(|it| heatmap.frames.start_of(it));
            for (key, &count) in counts.iter().enumerate().filter(|(_, it)| **it > 0) {
                let cell = Area::new(self.at(start, key as f64), self.at(end, key as f64 + 1.0));
                let shade = (count as f64).ln_1p() / (most as f64).ln_1p();
                self.canvas.fill(cell, ramp(0.15 + 0.85 * shade));
            }
        }
    }
}
