//! A text buffer for the collector's inner loop, where a call to `memcpy` for each key and number
//! would cost more than all the rest. Each piece is copied at a fixed width, and the next piece
//! overwrites the excess.

use std::ops::{Deref, Range};

const BLOCK: usize = 32;
const GROWTH: usize = 16 << 10;
/// The digits of the largest number.
pub const NUMBER_BYTES: usize = 20;

/// Text that is written many times, padded to whole blocks.
#[derive(Clone, Default)]
pub struct Piece {
    first: [u8; BLOCK],
    rest: Box<[[u8; BLOCK]]>,
    len: usize,
}

impl Piece {
    pub fn new(text: &[u8]) -> Self {
        let mut blocks = text.chunks(BLOCK).map(|chunk| {
            let mut block = [0; BLOCK];
            block[..chunk.len()].copy_from_slice(chunk);
            block
        });
        Self {
            first: blocks.next().unwrap_or_default(),
            rest: blocks.collect(),
            len: text.len(),
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }
}

#[derive(Default)]
pub struct Text {
    /// Initialised beyond `len`, so that it can be written at will.
    bytes: Vec<u8>,
    len: usize,
}

impl Text {
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Makes room for `bytes` and a usual line more, if there is memory.
    pub fn try_reserve(&mut self, bytes: usize) -> bool {
        self.bytes.try_reserve_exact(bytes + GROWTH).is_ok()
    }

    /// Appends what `write` puts, which is at most `most` bytes.
    #[inline(always)]
    pub fn append(&mut self, most: usize, write: impl FnOnce(&mut Pen)) {
        if self.bytes.len() - self.len < most + BLOCK {
            self.grow(most + BLOCK);
        }
        let mut pen = Pen(&mut self.bytes[self.len..]);
        write(&mut pen);
        let left = pen.0.len();
        self.len = self.bytes.len() - left;
    }

    /// Appends a copy of an earlier part.
    #[inline(always)]
    pub fn repeat(&mut self, part: Range<usize>) {
        if self.bytes.len() - self.len < part.len() {
            self.grow(part.len());
        }
        self.bytes.copy_within(part.clone(), self.len);
        self.len += part.len();
    }

    #[cold]
    fn grow(&mut self, room: usize) {
        self.bytes
            .resize((self.len + room).next_multiple_of(GROWTH), 0);
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

/// The room that is left.
pub struct Pen<'a>(&'a mut [u8]);

impl Pen<'_> {
    #[inline(always)]
    fn put_start_of(&mut self, padded: &[u8], len: usize) {
        let room = std::mem::take(&mut self.0);
        room[..padded.len()].copy_from_slice(padded);
        self.0 = &mut room[len.min(padded.len())..];
    }

    /// For text whose length is known when compiling, or that is rare.
    #[inline(always)]
    pub fn put(&mut self, text: &[u8]) {
        self.put_start_of(text, text.len());
    }

    #[inline(always)]
    pub fn piece(&mut self, piece: &Piece) {
        self.put_start_of(&piece.first, piece.len);
        let mut left = piece.len;
        for block in &piece.rest {
            left -= BLOCK;
            self.put_start_of(block, left);
        }
    }

    #[inline(always)]
    pub fn number(&mut self, number: u64) {
        const E8: u64 = 100_000_000;
        if number < E8 {
            return self.leading_digits(number);
        }
        let high = number / E8;
        if high < E8 {
            self.leading_digits(high);
        } else {
            self.leading_digits(high / E8);
            self.put(&(eight_digits(high % E8) | ZEROES).to_le_bytes());
        }
        self.put(&(eight_digits(number % E8) | ZEROES).to_le_bytes());
    }

    #[inline(always)]
    fn leading_digits(&mut self, number: u64) {
        if number < 10 {
            return self.put(&[b'0' + number as u8]);
        }
        let digits = eight_digits(number);
        let zeroes = digits.trailing_zeros() / 8;
        self.put_start_of(
            &(digits >> (8 * zeroes) | ZEROES).to_le_bytes(),
            8 - zeroes as usize,
        );
    }
}

const ZEROES: u64 = u64::from_ne_bytes([b'0'; 8]);

/// The digits of a number below 10^8, one in each byte and the first in the lowest.
#[inline(always)]
fn eight_digits(number: u64) -> u64 {
    // Values change slowly, so little of the table is ever in the cache.
    static FOUR_DIGITS: [[u8; 4]; 10_000] = {
        let (mut table, mut n) = ([[0; 4]; 10_000], 0);
        while n < table.len() {
            table[n] = [
                (n / 1000) as u8,
                (n / 100 % 10) as u8,
                (n / 10 % 10) as u8,
                (n % 10) as u8,
            ];
            n += 1;
        }
        table
    };
    let four = |n: u32| u64::from(u32::from_le_bytes(FOUR_DIGITS[n as usize]));
    four(number as u32 / 10_000) | four(number as u32 % 10_000) << 32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_read_as_the_standard_library_writes_them() {
        let edges = (0..20)
            .flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power), 10u64.pow(power) + 1]);
        // Each value that a four-digit lane can hold, in both lanes and at both ends of the other.
        let lanes = (0..10_000).flat_map(|n| [n, n * 10_000, n * 10_000 + 9_999]);
        let scattered = (0..100_000u64).map(|n| n.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (n % 64));
        let mut text = Text::default();
        for number in edges.chain(lanes).chain(scattered).chain([u64::MAX]) {
            text.clear();
            text.append(NUMBER_BYTES, |pen| pen.number(number));
            assert_eq!(*text, *number.to_string().as_bytes());
        }
    }

    #[test]
    fn pieces_of_any_length_join_without_their_padding() {
        let (mut text, mut expected) = (Text::default(), Vec::new());
        for len in 0..=255 {
            let piece = vec![len; len.into()];
            text.append(len.into(), |pen| pen.piece(&Piece::new(&piece)));
            expected.extend(piece);
        }
        assert_eq!(*text, *expected);
    }
}
