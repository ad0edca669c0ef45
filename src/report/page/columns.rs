//! Long arrays of numbers, in a form that gzip packs well and a script unpacks quickly.
//! `viewer/common/data.js` is the other half.

use foldhash::fast::FixedState;
use indexmap::IndexSet;
use serde_json::{Value, json};

/// A double holds every difference between smaller numbers, doubled.
const EXACT_BELOW: u64 = 1 << 52;

/// Each method returns what stands for the column in the page's JSON.
#[derive(Default)]
pub struct Columns {
    /// A plane is one byte of each of a column's numbers. Many repeat, and are stored once.
    planes: IndexSet<Vec<u8>, FixedState>,
    /// Where each starts.
    offsets: Vec<usize>,
    bytes: usize,
}

impl Columns {
    pub(super) fn planes(&self) -> impl Iterator<Item = &[u8]> {
        self.planes.iter().map(Vec::as_slice)
    }

    /// Returns where the planes are, lowest first.
    fn store(&mut self, codes: &[u64]) -> Vec<usize> {
        let bits = bits(codes.iter().fold(0, |all, code| all | code));
        let store = |byte| {
            let plane = codes.iter().map(|code| (code >> (8 * byte)) as u8);
            let (index, is_new) = self.planes.insert_full(plane.collect());
            if is_new {
                self.offsets.push(self.bytes);
                self.bytes += codes.len();
            }
            self.offsets[index]
        };
        (0..bits.div_ceil(8)).map(store).collect()
    }

    /// The script gets a `Float64Array`, so those above 2^53 are rounded.
    pub fn integers(&mut self, values: impl IntoIterator<Item = u64>) -> Value {
        let mut codes: Vec<u64> = values.into_iter().collect();
        let base = codes.iter().copied().min().unwrap_or(0);
        let mut step = 0;
        for code in &mut codes {
            *code -= base;
            if step != 1 {
                step = greatest_divisor(*code, step);
            }
        }
        if step > 1 {
            codes.iter_mut().for_each(|code| *code /= step);
        }

        let (mut previous, mut plain_bits, mut delta_bits, mut all) = (0, 0, 0, 0);
        for &code in &codes {
            plain_bits += bits(code);
            delta_bits += bits(zigzag(code, previous));
            (previous, all) = (code, all | code);
        }
        let delta = delta_bits + codes.len() as u64 / 2 < plain_bits && all < EXACT_BELOW;
        if delta {
            let mut previous = 0;
            for code in &mut codes {
                *code = zigzag(*code, std::mem::replace(&mut previous, *code));
            }
        }
        json!({"$planes": self.store(&codes), "length": codes.len(), "base": base, "step": step, "delta": delta})
    }

    /// The script gets a `Float64Array`. NaN is allowed.
    pub fn numbers(&mut self, values: impl IntoIterator<Item = f64>) -> Value {
        let values: Vec<f64> = values.into_iter().collect();
        if values.iter().all(|&it| it == it as u64 as f64) {
            return self.integers(values.into_iter().map(|it| it as u64));
        }
        let codes: Vec<u64> = values.into_iter().map(f64::to_bits).collect();
        json!({"$planes": self.store(&codes), "length": codes.len(), "doubles": true})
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

/// Twice the difference, less one if it is negative.
fn zigzag(value: u64, previous: u64) -> u64 {
    let difference = value.wrapping_sub(previous) as i64;
    ((difference << 1) ^ (difference >> 63)) as u64
}

fn greatest_divisor(mut one: u64, mut other: u64) -> u64 {
    while other != 0 {
        (one, other) = (other, one % other);
    }
    one
}
