//! Concurrency, throughput and durations over time, of a run's scopes or of its spans.
//! They come from every one of them, however many are merged for drawing.

use std::io;

use super::Window;
use super::binned::Binned;
use super::sorter::{Pair, Sorter};
use crate::timeline::curves::{Band, Curve, Frames, Heatmap, sweep, thin};
use crate::timeline::{Chart, Ending, Group, Plot, Slice, Track};
use scopestats_analysis::{Durations, grown};
use scopestats_compute::{Options, Unwatched};
use scopestats_samples::{self as samples, Samples};

pub const MAX_FRAMES: usize = 240;
/// With fewer than this in a frame, on average, rates and quantiles would be noise.
const FEWEST_IN_FRAME: usize = 6;
/// How many durations the histogram engine gets at a time.
const BATCH: usize = 1 << 19;
/// A run that grows keeps so many one by one, before it has only their bins.
const MOST_LISTED: usize = if cfg!(test) { 50 } else { 10_000 };

pub struct Activity {
    window: Window,
    earliest: u64,
    /// Each time at which one starts (1) or ends (0).
    edges: Sorter,
    /// Each end, with the duration.
    finished: Sorter,
    /// In place of those two, for a run that grows.
    bounded: Option<Bounded>,
}

/// Its size, and so the cost of drawing it, does not grow with the run.
#[derive(Clone)]
enum Bounded {
    /// The arguments of each call of [`Activity::add`].
    Listed(Vec<(Slice, bool)>),
    Binned(Binned),
}

impl Clone for Activity {
    fn clone(&self) -> Self {
        let bounded = self.bounded.clone();
        assert!(bounded.is_some(), "a sorter can't be copied");
        Self {
            earliest: self.earliest,
            bounded,
            ..Self::new(self.window.clone())
        }
    }
}

impl Activity {
    pub fn new(window: Window) -> Self {
        Self {
            window,
            earliest: u64::MAX,
            edges: Sorter::default(),
            finished: Sorter::default(),
            bounded: None,
        }
    }

    /// Only such a one can be cloned.
    pub fn bounded(window: Window) -> Self {
        Self {
            bounded: Some(Bounded::Listed(Vec::new())),
            ..Self::new(window)
        }
    }

    pub fn earliest(&self) -> u64 {
        self.earliest
    }

    /// Of nested scopes, only the outermost `adds_to_concurrency`.
    #[inline]
    pub fn add(&mut self, slice: &Slice, adds_to_concurrency: bool) -> io::Result<()> {
        self.earliest = self.earliest.min(slice.start);
        if let Some(Bounded::Listed(listed)) = &mut self.bounded {
            listed.push((*slice, adds_to_concurrency));
            if listed.len() < MOST_LISTED {
                return Ok(());
            }
            // Not at the earliest so far, since a scope that is still open may be older.
            let binned = Binned::starting_at(*self.window.0.start());
            return self.add_listed(Some(Bounded::Binned(binned)));
        }
        let (start, end) = (self.window.clamp(slice.start), self.window.clamp(slice.end));
        if adds_to_concurrency && start < end {
            self.add_edge(start, true)?;
            if slice.ending != Ending::Open {
                self.add_edge(end, false)?;
            }
        }
        if slice.ending < Ending::EndLost && self.window.holds(slice.end) {
            match &mut self.bounded {
                Some(Bounded::Binned(binned)) => binned.add_end(slice.end, slice.total),
                _ => self.finished.push((slice.end, slice.total))?,
            }
        }
        Ok(())
    }

    #[inline]
    fn add_edge(&mut self, time: u64, opens: bool) -> io::Result<()> {
        match &mut self.bounded {
            Some(Bounded::Binned(binned)) => binned.add_edge(time, opens),
            _ => self.edges.push((time, opens.into()))?,
        }
        Ok(())
    }

    /// Moves what is listed to the bins, or without any to the sorters.
    #[cold]
    fn add_listed(&mut self, bins: Option<Bounded>) -> io::Result<()> {
        match std::mem::replace(&mut self.bounded, bins) {
            Some(Bounded::Listed(all)) => (all.iter()).try_for_each(|it| self.add(&it.0, it.1)),
            _ => Ok(()),
        }
    }

    /// Adds the tracks. `budget` is that of all the run's points.
    pub fn finish(
        mut self,
        group: &mut Group,
        concurrency: &str,
        noun: &str,
        budget: usize,
    ) -> io::Result<()> {
        if let Some(Bounded::Binned(binned)) = self.bounded {
            group.merged.curves = group.merged.curves.max(binned.narrowest());
            if let Some(curve) = binned.mean_concurrency(group.end) {
                add_concurrency(group, concurrency, curve);
                let note = "While a long run goes on, its open spans and busy threads are means until you zoom in.".to_owned();
                group.notes.push(note);
            }
            if let Some((by_frame, heatmap)) = binned.frames(group.end).filter(|_| !group.untimed) {
                add_durations(group, noun, &by_frame, heatmap);
            }
            return Ok(());
        }
        self.add_listed(None)?;
        if self.edges.len() > 0 {
            let mut width = 1;
            if self.edges.len() > budget / 4 {
                let stretches = budget as u64 / 16 + 1;
                width = ((group.end - group.start) / stretches + 1).next_power_of_two();
                group.merged.curves = group.merged.curves.max(width);
            }
            let points = self.edges.sorted(|edges| {
                let edges = edges.map(|(time, opens)| (time, opens == 1, 1.0));
                thin(sweep(edges), width, |point| *point).collect()
            })?;
            add_concurrency(group, concurrency, Curve::new(concurrency, points));
        }
        if self.finished.len() == 0 || group.untimed {
            return Ok(());
        }

        let count = (self.finished.len() / FEWEST_IN_FRAME).min(MAX_FRAMES);
        let frames = Frames::new(group.start, group.end, count);
        let (by_frame, heatmap) = self.finished.sorted(|it| distribute(it, frames))??;
        add_durations(group, noun, &by_frame, heatmap);
        Ok(())
    }
}

fn add_concurrency(group: &mut Group, name: &str, curve: Curve) {
    group.concurrency.get_or_insert(group.tracks.len());
    let plot = chart(group, curve.zero_from(group.start), None);
    group.tracks.push(Track::new(name, plot));
}

fn chart(group: &Group, curve: Curve, unit: Option<&str>) -> Plot {
    Plot::Chart(Chart {
        is_lower_bound: group.is_partial,
        ..Chart::of(curve, unit)
    })
}

fn add_durations(group: &mut Group, noun: &str, by_frame: &[Durations], heatmap: Heatmap) {
    let frames = heatmap.frames;
    let rate = Curve::rate("ended", frames, by_frame.iter().map(|it| it.count));
    let quantiles =
        |it: &Durations| (!it.is_empty()).then(|| it.percentiles([50, 99]).map(|ns| ns as f64));
    let quantiles = by_frame.iter().map(quantiles).collect();
    let plots = [
        ("throughput", chart(group, rate, Some("/s"))),
        ("latency", Plot::Band(Band { frames, quantiles })),
        ("durations", Plot::Heatmap(heatmap)),
    ];
    let track = |(name, plot)| Track::new(format!("{noun} {name}"), plot);
    group.tracks.extend(plots.map(track));
}

fn distribute(
    finished: &mut dyn Iterator<Item = Pair>,
    frames: Frames,
) -> io::Result<(Vec<Durations>, Heatmap)> {
    let mut by_frame = vec![Durations::default(); frames.count];
    let mut counts = vec![Vec::new(); frames.count];
    // So many log bins are finer than the heatmap's whatever the samples, and fold into them exactly.
    let options = Options {
        log: true,
        bins: 256,
        ..Options::default()
    };
    loop {
        let in_frame = |(end, duration)| (frames.of(end) as u32, duration);
        let batch: (Vec<u32>, Vec<u64>) = (&mut *finished).take(BATCH).map(in_frame).unzip();
        if batch.0.is_empty() {
            return Ok((by_frame, Heatmap { frames, counts }));
        }
        for (&frame, &duration) in batch.0.iter().zip(&batch.1) {
            by_frame[frame as usize].add(duration);
        }
        let samples = Samples {
            frames: &batch.0,
            values: &batch.1,
        };
        let binned = samples::bin("dur", samples, 1.0, &options, &mut Unwatched);
        for frame in binned.map_err(io::Error::other)?.frames(0) {
            for (bin, count) in frame.histogram.bins.iter().enumerate() {
                let key = Heatmap::SCALE.key(frame.histogram.edge(bin) as u64);
                *grown(&mut counts[frame.index], key as usize) += count;
            }
        }
    }
}
