//! One set of bins for many frames, few enough to see. Each of a frame's bins lies in one row.

use crate::picture::{Axis, Quantity, Tick};
use scopestats_compute::{Frame, Scale};
use scopestats_model::SortRows;

/// Row `r` spans `r..r + 1` on the axis. Values are in the units of the frames' histograms.
pub struct RowBins {
    /// Where each row starts, and then where the last one ends.
    edges: Vec<i128>,
    is_log: bool,
    /// The value of one unit.
    unit: f64,
    quantity: Quantity,
}

/// Returns edges at the finest stride, from `2^shift` up, that needs no more than `rows`.
fn even_edges(least: i128, most: i128, mut shift: u32, rows: usize) -> Vec<i128> {
    while (most >> shift) - (least >> shift) >= rows as i128 {
        shift += 1;
    }
    let keys = least >> shift..=(most >> shift) + 1;
    keys.map(|key| key << shift).collect()
}

/// The edges of `scale` that come nearest to equal ratios. Its own bins split a doubling evenly,
/// which would draw a saw on a smooth distribution.
fn log_edges(least: i128, most: i128, scale: Scale, rows: usize) -> Vec<i128> {
    let key = |value: f64| i128::from(scale.key(value as u64));
    let [first, last] = [least, most].map(|value| i128::from(scale.key(value as u64)));
    let start = least.max(1) as f64;
    let ratio = scale.edge(last + 1) as f64 / start;
    let inner = (1..rows).map(|row| key(start * ratio.powf(row as f64 / rows as f64)));
    let mut keys = vec![first];
    keys.extend(inner.map(|key| key.clamp(first, last)).chain([last + 1]));
    keys.dedup();
    keys.into_iter().map(|key| scale.edge(key)).collect()
}

impl RowBins {
    /// There is at least one frame.
    pub fn fitting(frames: &[Frame], most_rows: usize, quantity: Quantity) -> Self {
        let fine = Self::at_most(frames, most_rows, quantity);
        if quantity != Quantity::Real {
            return fine;
        }
        // A share of a whole number leaves evenly spaced rows empty, which would draw stripes.
        let coarse = Self::at_most(frames, fine.count() / 2 + 2, quantity);
        let empty = |rows: &Self| rows.counts(frames).1.iter().filter(|it| **it == 0).count();
        if 4 * empty(&coarse) < empty(&fine) && coarse.count() >= most_rows / 4 {
            coarse
        } else {
            fine
        }
    }

    fn at_most(frames: &[Frame], most_rows: usize, quantity: Quantity) -> Self {
        let histograms = || frames.iter().map(|frame| frame.histogram);
        let (least, most) = histograms().fold((i128::MAX, i128::MIN), |(least, most), it| {
            (least.min(it.edge(0)), most.max(it.edge(it.bins.len() - 1)))
        });
        let (unit, scale) = (frames[0].value(1), frames[0].histogram.scale);
        let is_log = matches!(scale, Scale::Log { .. });
        let edges = if is_log {
            log_edges(least, most, scale, most_rows)
        } else {
            let mut shift = histograms().map(|it| it.shift()).fold(0, u32::max);
            if quantity == Quantity::Real && least == most {
                // A constant has the finest bins of all, whose edges would read alike.
                let size = least.abs().checked_ilog2().unwrap_or(-unit.log2() as u32);
                shift = shift.max(size.saturating_sub(3));
            }
            even_edges(least, most, shift, most_rows)
        };
        Self {
            edges,
            is_log,
            unit,
            quantity,
        }
    }

    fn count(&self) -> usize {
        self.edges.len() - 1
    }

    /// The first row that has samples of `frames`, and the count in each from there to the last.
    pub fn counts(&self, frames: &[Frame]) -> (usize, Vec<u64>) {
        let mut counts = vec![0; self.count()];
        for Frame { histogram, .. } in frames {
            let mut row = self.of(histogram.edge(0));
            histogram.bins.used().for_each(|(bin, count)| {
                let edge = histogram.edge(bin);
                while self.edges[row + 1] <= edge {
                    row += 1;
                }
                counts[row] += count;
            });
        }
        let first = counts.iter().position(|&it| it > 0).unwrap_or(0);
        let last = counts.iter().rposition(|&it| it > 0).unwrap_or(0);
        (first, counts[first..=last].to_vec())
    }

    fn of(&self, value: i128) -> usize {
        self.edges.partition_point(|&edge| edge <= value) - 1
    }

    /// On the axis. A row that holds one whole number has it in the middle.
    pub fn position(&self, value: i128) -> f64 {
        let row = self.of(value);
        let (start, end) = (self.edges[row], self.edges[row + 1]);
        row as f64 + ((value - start) as f64 + 0.5) / (end - start) as f64
    }

    fn text(&self, value: i128) -> String {
        self.quantity.text(value as f64 * self.unit)
    }

    /// What each row holds.
    pub fn labels(&self) -> Vec<String> {
        let label = |row| match (self.edges[row], self.edges[row + 1] - 1) {
            (first, last) if first == last => self.text(first),
            (first, last) => format!("{} to {}", self.text(first), self.text(last)),
        };
        (0..self.count()).map(label).collect()
    }

    pub fn axis(&self, steps: u32) -> Axis {
        let mut ticks = self.log_ticks(steps);
        if ticks.len() < 3 {
            let [from, to] = [self.edges[0], self.edges[self.count()] - 1].map(|it| it as f64);
            let even = Axis::new(from * self.unit, to * self.unit, self.quantity, steps).ticks;
            let placed = |tick: Tick| self.tick((tick.at / self.unit).round() as i128, tick.label);
            ticks = self.spaced(even.into_iter().filter_map(placed), 2 * steps);
        }
        if ticks.is_empty() {
            ticks.extend(self.tick(self.edges[0], self.text(self.edges[0])));
        }
        Axis {
            from: 0.0,
            to: self.count() as f64,
            ticks,
        }
    }

    fn tick(&self, value: i128, label: String) -> Option<Tick> {
        let end = self.edges[self.count()];
        (self.edges[0]..end).contains(&value).then(|| Tick {
            at: self.position(value),
            label,
        })
    }

    fn log_ticks(&self, steps: u32) -> Vec<Tick> {
        let (base, multiples): (i128, &[i128]) = match self.quantity {
            _ if !self.is_log => return Vec::new(),
            Quantity::Bytes => (1024, &[1, 16, 256, 4, 64]),
            _ => (10, &[1, 3]),
        };
        let powers =
            || (0..20).map_while(|power| base.checked_pow(power).filter(|it| it >> 64 == 0));
        let values = multiples
            .iter()
            .flat_map(|it| powers().map(move |power| it * power));
        let ticks = values.filter_map(|value| self.tick(value, self.text(value)));
        self.spaced(ticks, steps + steps / 2)
    }

    /// Keeps the earlier of two ticks that are closer than one of `parts` of the axis.
    fn spaced(&self, ticks: impl Iterator<Item = Tick>, parts: u32) -> Vec<Tick> {
        let gap = self.count() as f64 / f64::from(parts);
        let mut kept: Vec<Tick> = Vec::new();
        for tick in ticks {
            if kept.iter().all(|other| (other.at - tick.at).abs() >= gap) {
                kept.push(tick);
            }
        }
        kept.sort_rows_by(|a, b| a.at.total_cmp(&b.at));
        kept
    }
}
