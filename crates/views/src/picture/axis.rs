//! A range of values, with ticks at round ones.

use serde::Serialize;

use scopestats_model::is_bytes;
use scopestats_model::units::{BYTE_UNITS, TIME_UNITS, count, number};

/// Ticks lie at one of these times a power of ten.
pub const ROUND_FACTORS: [f64; 3] = [1.0, 2.0, 5.0];

/// The top of a curve's scale. It takes in the limit, unless that would flatten the curve.
pub fn ceiling(peak: f64, limit: Option<f64>) -> f64 {
    const FARTHEST_LIMIT: f64 = 5.0;
    let near = limit.filter(|&it| it <= FARTHEST_LIMIT * peak || peak == 0.0);
    let top = peak.max(near.unwrap_or(0.0));
    if top == 0.0 { 1.0 } else { top }
}

/// What an axis measures, which decides its ticks and their labels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    Real,
    Whole,
    Nanoseconds,
    Bytes,
}

impl Quantity {
    /// What a resource with this unit measures.
    pub fn of(unit: Option<&str>) -> Self {
        if is_bytes(unit) {
            Self::Bytes
        } else {
            Self::Whole
        }
    }

    /// The largest unit that `size` holds at least once.
    fn unit(self, size: f64) -> (f64, &'static str) {
        let (step, names): (f64, &[&str]) = match self {
            Self::Real | Self::Whole => return (1.0, ""),
            Self::Nanoseconds => (1000.0, &TIME_UNITS),
            Self::Bytes => (1024.0, &BYTE_UNITS),
        };
        let units = (0..).map(|power| step.powi(power)).zip(names);
        let held = units.take_while(|(unit, _)| *unit <= size.max(1.0)).last();
        held.map_or((1.0, ""), |(unit, name)| (unit, name))
    }

    /// One value, to four significant digits.
    pub fn text(self, value: f64) -> String {
        let (unit, name) = self.unit(value.abs());
        format!("{} {name}", number(value / unit))
            .trim_end()
            .to_owned()
    }

    /// The smallest round distance that is at least `least`.
    pub fn step(self, least: f64) -> f64 {
        let least = least.max(if self == Self::Real { 0.0 } else { 1.0 });
        if self == Self::Bytes {
            return least.log2().ceil().exp2();
        }
        let decade = 10f64.powf(least.log10().floor());
        let mut steps = ROUND_FACTORS.into_iter().map(|it| it * decade);
        (steps.find(|&step| step >= least)).unwrap_or(10.0 * decade)
    }

    /// A label has as many decimals as tell ticks apart, in the unit of the largest.
    fn tick_label(self, value: f64, step: f64, largest: f64) -> String {
        let (unit, name) = self.unit(largest);
        let decimals = match self {
            Self::Bytes => (unit / step).log2().clamp(0.0, 2.0),
            _ => 0.0,
        };
        let decimals = decimals.max((-(step / unit).log10() - 1e-9).ceil()) as usize;
        let size = (value / unit).abs();
        let digits = if value == 0.0 {
            return "0".to_owned();
        } else if !(1e-4..1e9).contains(&(largest / unit)) && step * 1e6 > largest {
            let decimals = (size.log10().floor() - (step / unit).log10().floor()) as usize;
            format!("{size:.decimals$e}")
        } else if decimals == 0 {
            count(size.round() as u64)
        } else {
            format!("{size:.decimals$}")
        };
        let sign = if value < 0.0 { "-" } else { "" };
        format!("{sign}{digits} {name}").trim_end().to_owned()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Tick {
    pub at: f64,
    pub label: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Axis {
    /// The value at the left or the bottom, which may be larger than `to`.
    pub from: f64,
    pub to: f64,
    pub ticks: Vec<Tick>,
}

impl Axis {
    /// The axis has up to `steps` steps between its ticks. A single value gets some room around it.
    pub fn new(from: f64, to: f64, quantity: Quantity, steps: u32) -> Self {
        if from == to {
            let room = (to.abs() / 8.0).max(1.0);
            return Self::new(from - room.min(to.abs()), to + room, quantity, steps);
        }
        let step = quantity.step((to - from).abs() / f64::from(steps));
        Self::stepped(from, to, quantity, step)
    }

    /// The axis has a tick at each multiple of `step`.
    pub fn stepped(from: f64, to: f64, quantity: Quantity, step: f64) -> Self {
        let (low, high, largest) = (from.min(to), from.max(to), from.abs().max(to.abs()));
        let steps = ((high - low) / step).ceil() as u32;
        let first = (low / step - 1e-9).ceil();
        let mut values: Vec<_> = (0..=steps)
            .map(|it| (first + f64::from(it)) * step)
            .collect();
        values.retain(|&value| value <= high + step * 1e-9);
        values.dedup();
        let tick = |at| Tick {
            at,
            label: quantity.tick_label(at, step, largest),
        };
        let ticks = values.into_iter().map(tick).collect();
        Self { from, to, ticks }
    }

    /// 0 at `from` and 1 at `to`. What lies outside is put at the nearer end.
    pub fn share(&self, value: f64) -> f32 {
        ((value - self.from) / (self.to - self.from)).clamp(0.0, 1.0) as f32
    }
}

#[cfg(test)]
mod tests {
    use super::Quantity::*;
    use super::*;

    #[test]
    fn ticks_are_round_and_told_apart() {
        for (from, to, quantity, expected) in [
            (0.0, 0.3, Real, "0|0.1|0.2|0.3"),
            (-3e-6, 1e-6, Real, "-3e-6|-2e-6|-1e-6|0|1e-6"),
            (-0.5, 1.5, Whole, "0|1"),
            (4100.0, 0.0, Whole, "0|2,000|4,000"),
            (
                1.001e9,
                1.004e9,
                Nanoseconds,
                "1.001 s|1.002 s|1.003 s|1.004 s",
            ),
            (0.0, 1600.0, Bytes, "0|0.5 KiB|1.0 KiB|1.5 KiB"),
            (0.0, 0.0, Nanoseconds, "0|1 ns"),
        ] {
            let ticks = Axis::new(from, to, quantity, 4).ticks;
            let labels: Vec<_> = ticks.iter().map(|tick| &*tick.label).collect();
            assert_eq!(labels.join("|"), expected);
        }
    }
}
