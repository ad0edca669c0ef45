//! The column of fields, which holds numbers of one to nine bytes, and texts.
//!
//! The zero bits at the low end of a number's first byte say how many bytes follow. So neither side
//! has a loop over the bytes.

/// Each number is moved as a whole word, so a column is followed by this much room.
pub const SLACK: usize = 8;
const LONGEST_NUMBER: usize = 9;
/// The most values in one sample.
pub const MAX_WIDTH: usize = 64;
/// Room for a sample. Places are taken modulo this, which is cheaper than a check for each.
const WINDOW: usize = 1024;
const _: () = assert!(MAX_WIDTH / 8 + MAX_WIDTH * LONGEST_NUMBER < WINDOW);

/// One direction of the coding: it either writes the number, or reads it.
pub trait Coder {
    fn number(&mut self, number: &mut u64);

    /// For a number that is likely to be near `guess`.
    fn near(&mut self, number: &mut u64, guess: u64);

    /// For a number that is likely to be near the `last` of its kind, which it then becomes.
    #[inline(always)]
    fn after(&mut self, number: &mut u64, last: &mut u64) {
        self.near(number, *last);
        *last = *number;
    }
}

/// Makes small differences of either sign into small numbers.
#[inline(always)]
fn zigzag(difference: u64) -> u64 {
    difference << 1 ^ (difference as i64 >> 63) as u64
}

#[inline(always)]
fn unzigzag(number: u64) -> u64 {
    number >> 1 ^ (number & 1).wrapping_neg()
}

/// Returns how many bytes of `room` the number takes.
#[inline(always)]
fn put_number(room: &mut [u8; LONGEST_NUMBER], number: u64) -> usize {
    if number < 0x80 {
        room[0] = (number << 1 | 1) as u8;
        return 1;
    }
    // The same as dividing by 7, up to 56 bits.
    let more = ((number | 1).ilog2() * 37) >> 8;
    if more < 8 {
        room[..8].copy_from_slice(&((number << 1 | 1) << more).to_le_bytes());
        more as usize + 1
    } else {
        room[0] = 0;
        room[1..].copy_from_slice(&number.to_le_bytes());
        LONGEST_NUMBER
    }
}

/// The first eight are written out, since a loop's own work would be a third of a usual sample's.
#[inline(always)]
fn each_index(count: usize, mut action: impl FnMut(usize)) {
    macro_rules! take {
        ($($at:literal)+) => { $(if $at >= count { return } action($at);)+ };
    }
    take!(0 1 2 3 4 5 6 7);
    (8..count).for_each(action);
}

#[derive(Default)]
pub struct FieldWriter {
    /// Initialised beyond `len`, so that it can be written at will.
    bytes: Vec<u8>,
    len: usize,
}

impl FieldWriter {
    #[inline(always)]
    pub fn written(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline(always)]
    pub fn put(&mut self, number: u64) {
        self.len += put_number(self.room(), number);
    }

    #[inline]
    pub fn text(&mut self, text: &[u8]) {
        self.put(text.len() as u64);
        self.extend(text);
    }

    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) {
        if self.bytes.len() < self.len + bytes.len() {
            self.grow(bytes.len());
        }
        self.bytes[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// A bit for each value, and then the differences of those that are not the `last` ones.
    #[inline(always)]
    pub fn sample(&mut self, values: &[u64], last: &mut [u64]) {
        let window: &mut [u8; WINDOW + LONGEST_NUMBER] = self.room();
        let (mask_bytes, last) = (values.len().div_ceil(8), &mut last[..values.len()]);
        let (mut len, mut changed) = (mask_bytes, 0u64);
        each_index(
            values.len(),
            #[inline(always)]
            |at| {
                if values[at] != last[at] {
                    let room = window[len % WINDOW..].first_chunk_mut().expect("it fits");
                    len += put_number(room, zigzag(values[at].wrapping_sub(last[at])));
                    (last[at], changed) = (values[at], changed | 1 << at);
                }
            },
        );
        match mask_bytes {
            1 => window[0] = changed as u8,
            _ => window[..mask_bytes].copy_from_slice(&changed.to_le_bytes()[..mask_bytes]),
        }
        self.len += len;
    }

    #[inline(always)]
    fn room<const N: usize>(&mut self) -> &mut [u8; N] {
        if self.bytes.len() < self.len + N {
            self.grow(N);
        }
        self.bytes[self.len..].first_chunk_mut().expect("it fits")
    }

    #[cold]
    fn grow(&mut self, room: usize) {
        (self.bytes).resize((self.len + room).next_multiple_of(16 << 10), 0);
    }
}

impl Coder for FieldWriter {
    #[inline(always)]
    fn number(&mut self, number: &mut u64) {
        self.put(*number);
    }

    #[inline(always)]
    fn near(&mut self, number: &mut u64, guess: u64) {
        self.put(zigzag(number.wrapping_sub(guess)));
    }
}

/// Past its end it gives zeroes and empty texts, so its user asks [`Self::is_sound`] once a record.
pub struct FieldReader<'a> {
    /// With the [`SLACK`].
    rest: &'a [u8],
}

impl<'a> FieldReader<'a> {
    pub fn new(with_slack: &'a [u8]) -> Self {
        Self { rest: with_slack }
    }

    #[inline(always)]
    pub fn is_sound(&self) -> bool {
        self.rest.len() >= SLACK
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.len() == SLACK
    }

    #[inline(always)]
    pub fn take(&mut self) -> u64 {
        let word = self.word();
        match (word as u8).trailing_zeros() {
            8 => {
                self.bytes(1);
                let number = self.word();
                self.bytes(8);
                number
            }
            more => {
                self.bytes(more as usize + 1);
                word << (56 - 8 * more) >> (57 - 7 * more)
            }
        }
    }

    #[inline]
    pub fn text(&mut self) -> &'a [u8] {
        let len = self.take();
        self.bytes(len.try_into().unwrap_or(usize::MAX))
    }

    /// Changes the last sample into the next.
    #[inline(always)]
    pub fn sample(&mut self, values: &mut [u64]) {
        let mut changed = self.word() & u64::MAX >> (MAX_WIDTH - values.len());
        self.bytes(values.len().div_ceil(8));
        while changed != 0 {
            let value = &mut values[changed.trailing_zeros() as usize];
            self.near(value, *value);
            changed &= changed - 1;
        }
    }

    #[inline(always)]
    fn word(&self) -> u64 {
        self.rest
            .first_chunk()
            .map_or(0, |word| u64::from_le_bytes(*word))
    }

    #[inline(always)]
    fn bytes(&mut self, len: usize) -> &'a [u8] {
        let (bytes, rest) = self.rest.split_at_checked(len).unwrap_or_default();
        self.rest = rest;
        bytes
    }
}

impl Coder for FieldReader<'_> {
    #[inline(always)]
    fn number(&mut self, number: &mut u64) {
        *number = self.take();
    }

    #[inline(always)]
    fn near(&mut self, number: &mut u64, guess: u64) {
        *number = guess.wrapping_add(unzigzag(self.take()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_takes_a_byte_for_each_seven_bits_and_reads_back() {
        for bits in 1..=64 {
            for number in [1 << (bits - 1), u64::MAX >> (64 - bits)] {
                let mut writer = FieldWriter::default();
                writer.put(number);
                assert_eq!(writer.len(), usize::div_ceil(bits, 7).min(9), "{bits}");
                writer.extend(&[0xff; SLACK]);
                let mut reader = FieldReader::new(writer.written());
                assert_eq!(reader.take(), number);
                assert!(reader.is_at_end());
            }
        }
    }
}
