//! Long arrays of numbers, in a form that gzip packs well and a script unpacks quickly.
//! `viewer/common/data.js` is the other half.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::{Value, json};

/// A double holds every difference between smaller numbers, doubled.
const EXACT_BELOW: u64 = 1 << 52;
/// Whether to store differences is decided from one number in so many.
const SAMPLING: usize = 7;

/// One byte of each of a column's numbers.
pub(super) type Plane = Arc<[u8]>;

/// Each method returns what stands for the column in the page's JSON.
#[derive(Default)]
pub struct Columns {
    pub(super) planes: Vec<Plane>,
    /// Where each plane starts. Many repeat, and are stored once.
    offsets: HashMap<Plane, usize>,
    bytes: usize,
    /// The column at hand. Fresh memory for each would cost more than the work on it.
    codes: Vec<u64>,
}

impl Columns {
    /// Returns where the planes of the column at hand are, lowest first.
    fn store(&mut self) -> Vec<usize> {
        let codes = &self.codes;
        let bits = bits(codes.iter().fold(0, |all, code| all | code));
        let store = |byte| {
            let plane = codes.iter().map(|code| (code >> (8 * byte)) as u8);
            let add = |plane: &Plane| {
                self.planes.push(plane.clone());
                self.bytes += plane.len();
                self.bytes - plane.len()
            };
            *self.offsets.entry(plane.collect()).or_insert_with_key(add)
        };
        (0..bits.div_ceil(8)).map(store).collect()
    }

    /// The script gets a `Float64Array`, so values above 2^53 are rounded.
    pub fn integers(&mut self, values: impl IntoIterator<Item = u64>) -> Value {
        let codes = &mut self.codes;
        codes.clear();
        let (mut base, mut top) = (u64::MAX, 0);
        codes.extend(values.into_iter().inspect(|&value| {
            (base, top) = (base.min(value), top.max(value));
        }));
        let (base, length) = (base.min(top), codes.len());
        if base == top {
            return json!({"$planes": [], "length": length, "base": base});
        }

        let mut step = 0;
        for code in &mut *codes {
            *code -= base;
            if step != 1 {
                step = greatest_divisor(*code, step);
            }
        }
        if step > 1 {
            codes.iter_mut().for_each(|code| *code /= step);
        }

        let saved = |pair: &[u64]| bits(pair[1]) as i64 - bits(zigzag(pair[1], pair[0])) as i64;
        let pairs = codes.windows(2).step_by(SAMPLING);
        let delta = 2 * pairs.clone().map(saved).sum::<i64>() > pairs.len() as i64
            && top - base < EXACT_BELOW;
        if delta {
            let mut previous = 0;
            for code in codes {
                *code = zigzag(*code, std::mem::replace(&mut previous, *code));
            }
        }
        json!({"$planes": self.store(), "length": length, "base": base, "step": step, "delta": delta})
    }

    /// The script gets a `Float64Array`. NaN is allowed.
    pub fn numbers(&mut self, values: impl IntoIterator<Item = f64>) -> Value {
        let values: Vec<f64> = values.into_iter().collect();
        if values.iter().all(|&it| it == it as u64 as f64) {
            return self.integers(values.into_iter().map(|it| it as u64));
        }
        self.codes = values.into_iter().map(f64::to_bits).collect();
        json!({"$planes": self.store(), "length": self.codes.len(), "doubles": true})
    }

    /// The script gets every bit, as `high` and `low` halves.
    pub fn ids(&mut self, ids: impl Iterator<Item = u64> + Clone) -> Value {
        let high = self.integers(ids.clone().map(|id| id >> 32));
        json!({"high": high, "low": self.integers(ids.map(|id| id & 0xffff_ffff))})
    }
}

fn bits(number: u64) -> u64 {
    (u64::BITS - number.leading_zeros()).into()
}

/// Twice the size of a number, less one if it is negative.
pub fn signed(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

fn zigzag(value: u64, previous: u64) -> u64 {
    signed(value.wrapping_sub(previous) as i64)
}

fn greatest_divisor(mut one: u64, mut other: u64) -> u64 {
    while other != 0 {
        (one, other) = (other, one % other);
    }
    one
}
