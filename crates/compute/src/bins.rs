//! A histogram's counts: an array while they are being counted, and packed while they are kept.

use std::borrow::Cow;
use std::iter;

use serde::{Serialize, Serializer};

#[derive(Clone, Debug)]
pub struct Bins(Form);

#[derive(Clone, Debug)]
enum Form {
    Array(Vec<u64>),
    /// For each bin in use, the empty bins before it and then its count, both in LEB128.
    Packed {
        len: usize,
        bytes: Box<[u8]>,
    },
}

impl Bins {
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Array(counts) => counts.len(),
            Form::Packed { len, .. } => *len,
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The memory that it holds outside itself.
    pub fn bytes(&self) -> usize {
        match &self.0 {
            Form::Array(counts) => size_of_val(&**counts),
            Form::Packed { bytes, .. } => bytes.len(),
        }
    }

    /// The index and the count of each bin that is not empty.
    pub fn used(&self) -> impl Iterator<Item = (usize, u64)> {
        let (counts, mut bytes): (&[u64], &[u8]) = match &self.0 {
            Form::Array(counts) => (counts, &[]),
            Form::Packed { bytes, .. } => (&[], bytes),
        };
        let mut next = 0;
        let packed = iter::from_fn(move || {
            let index = next + take_number(&mut bytes)? as usize;
            next = index + 1;
            Some((index, take_number(&mut bytes)?))
        });
        let array = counts.iter().copied().enumerate();
        array.filter(|&(_, count)| count > 0).chain(packed)
    }

    pub fn iter(&self) -> impl Iterator<Item = u64> {
        let mut used = self.used().peekable();
        (0..self.len()).map(move |index| used.next_if(|it| it.0 == index).map_or(0, |it| it.1))
    }

    pub fn array(&self) -> Cow<'_, [u64]> {
        if let Form::Array(counts) = &self.0 {
            return Cow::Borrowed(counts);
        }
        let mut counts = vec![0; self.len()];
        (self.used()).for_each(|(index, count)| counts[index] = count);
        Cow::Owned(counts)
    }

    /// Undoes [`Self::pack`].
    #[inline]
    pub fn array_mut(&mut self) -> &mut [u64] {
        if matches!(self.0, Form::Packed { .. }) {
            *self = self.array().into_owned().into();
        }
        match &mut self.0 {
            Form::Array(counts) => counts,
            Form::Packed { .. } => unreachable!("it was just unpacked"),
        }
    }

    /// Shrinks it to a few bytes for each bin in use.
    pub fn pack(&mut self) {
        if matches!(self.0, Form::Packed { .. }) {
            return;
        }
        let (mut bytes, mut next) = (Vec::with_capacity(4 * self.len()), 0);
        self.used().for_each(|(index, count)| {
            put_number(&mut bytes, (index - next) as u64);
            put_number(&mut bytes, count);
            next = index + 1;
        });
        // A copy, since shrinking in place would leave holes in the heap that nothing fits.
        let (len, bytes) = (self.len(), bytes[..].into());
        self.0 = Form::Packed { len, bytes };
    }
}

#[inline]
fn put_number(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline]
fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}

impl Default for Bins {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<u64>> for Bins {
    fn from(counts: Vec<u64>) -> Self {
        Self(Form::Array(counts))
    }
}

impl PartialEq for Bins {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.used().eq(other.used())
    }
}

impl Serialize for Bins {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.array().serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_keeps_every_count_and_only_the_bins_in_use_take_room() {
        let mut counts = vec![0; 1024];
        for (index, count) in [(1, 1), (2, 127), (3, 128), (700, u64::MAX), (1022, 5)] {
            counts[index] = count;
        }
        let mut bins = Bins::from(counts.clone());
        bins.pack();
        assert_eq!(bins.bytes(), 2 + 2 + 3 + 12 + 3);
        assert_eq!(Vec::from_iter(bins.iter()), counts);
        assert_eq!(bins.array_mut(), counts);
    }
}
