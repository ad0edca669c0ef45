//! A text buffer for the collector's inner loop, where a call to `memcpy` for each key and number
//! would cost more than all the rest. Each piece is copied at a fixed width, and the next piece
//! overwrites the excess.

use std::io;
use std::ops::{Deref, Range};

use scopestats_os as os;

/// The most that one [`Text::append`] may add. An appender's place is taken modulo this, which is cheaper
/// than a bounds check for each piece.
const LONGEST_APPEND: usize = 8 << 10;
/// The most that one [`Appender::put`] may add.
const LONGEST_PUT: usize = 512;
const WINDOW: usize = LONGEST_APPEND + LONGEST_PUT;
const GROWTH: usize = 16 << 10;
/// The room that one [`Text::fill`] may ask for without moving a reserved text.
pub const LONGEST_FILL: usize = 96 << 10;
const OVERRUN: usize = LONGEST_FILL + GROWTH;
const USUAL_LINE: usize = 320;

/// Text that is written many times, and is usually no longer than `N`.
#[derive(Clone)]
pub struct Piece<const N: usize> {
    padded: [u8; N],
    whole: Box<[u8]>,
}

impl<const N: usize> Piece<N> {
    pub fn new(text: &[u8]) -> Self {
        Self {
            padded: std::array::from_fn(|at| text.get(at).copied().unwrap_or(0)),
            whole: text.into(),
        }
    }

    /// Copies it to the start of `room`, which also has space for `N`, and returns its length.
    #[inline(always)]
    pub fn copy_to(&self, room: &mut [u8]) -> usize {
        let len = self.whole.len();
        if len <= N {
            room[..N].copy_from_slice(&self.padded);
        } else {
            copy_long(&self.whole, room);
        }
        len
    }
}

/// Apart, or the compiler would make one call of `memcpy` serve short pieces too.
#[cold]
#[inline(never)]
fn copy_long(text: &[u8], room: &mut [u8]) {
    room[..text.len()].copy_from_slice(text);
}

#[derive(Default)]
pub struct Text {
    /// Initialised beyond `len`, so that it can be written at will.
    bytes: Vec<u8>,
    len: usize,
}

impl Text {
    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Makes room for `bytes` in all, and what may come past a batch's end. False if memory is
    /// short, since speed is not worth the memory that stopping will need.
    pub fn try_reserve(&mut self, bytes: usize) -> bool {
        let more = (bytes + OVERRUN).saturating_sub(self.bytes.len());
        self.bytes.try_reserve_exact(more).is_ok() && os::heap::has_room()
    }

    /// Appends what `write` puts.
    #[inline(always)]
    pub fn append(&mut self, write: impl FnOnce(&mut Appender)) {
        let window = self.room(WINDOW).first_chunk_mut().expect("room was made");
        let mut line = Appender { window, len: 0 };
        write(&mut line);
        let len = line.len;
        assert!(len <= LONGEST_APPEND);
        self.len += len;
    }

    /// Gives `write` room for at least `most` bytes, and appends as many as it returns.
    #[inline(always)]
    pub fn fill(&mut self, most: usize, write: impl FnOnce(&mut [u8]) -> usize) {
        self.len += write(self.room(most));
    }

    /// Appends text of any length.
    pub fn extend(&mut self, text: &[u8]) {
        self.room(text.len())[..text.len()].copy_from_slice(text);
        self.len += text.len();
    }

    /// Appends a piece of any length, and then what `write` puts.
    #[inline(always)]
    pub fn append_after<const N: usize>(
        &mut self,
        piece: &Piece<N>,
        write: impl FnOnce(&mut Appender),
    ) {
        // The writer thread's core has these cache lines, and may be far enough away to halve the rate.
        let ahead = self.bytes.as_ptr().wrapping_add(self.len + 8 * USUAL_LINE);
        os::memory::prefetch_to_write(ahead, USUAL_LINE);
        let mut left = piece.whole.len();
        if left > N {
            self.extend(&piece.whole);
            left = 0;
        }
        self.append(
            #[inline(always)]
            |line| {
                line.put_start_of(&piece.padded, left);
                write(line);
            },
        );
    }

    /// Appends a copy of an earlier part.
    #[inline(always)]
    pub fn repeat(&mut self, part: Range<usize>) {
        self.room(part.len());
        self.bytes.copy_within(part.clone(), self.len);
        self.len += part.len();
    }

    /// At least `bytes` past the end.
    #[inline(always)]
    fn room(&mut self, bytes: usize) -> &mut [u8] {
        if self.bytes.len() < self.len + bytes {
            self.grow(bytes);
        }
        &mut self.bytes[self.len..]
    }

    #[cold]
    fn grow(&mut self, room: usize) {
        self.bytes
            .resize((self.len + room).next_multiple_of(GROWTH), 0);
    }
}

impl io::Write for Text {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.extend(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

pub struct Appender<'a> {
    window: &'a mut [u8; WINDOW],
    len: usize,
}

impl Appender<'_> {
    #[inline(always)]
    fn put_start_of(&mut self, padded: &[u8], len: usize) {
        let at = self.len % LONGEST_APPEND;
        self.window[at..at + padded.len()].copy_from_slice(padded);
        self.len += len;
    }

    /// For text whose length is known when compiling, or that is rare.
    #[inline(always)]
    pub fn put(&mut self, text: &[u8]) {
        self.put_start_of(text, text.len());
    }

    #[inline(always)]
    pub fn piece<const N: usize>(&mut self, piece: &Piece<N>) {
        match piece.whole.len() {
            len if len <= N => self.put_start_of(&piece.padded, len),
            _ => self.put(&piece.whole),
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
        // The last digit stays whatever it is, which saves a test for 0.
        let zeroes = (digits | 1 << 56).trailing_zeros() / 8;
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
            text.append(|line| line.number(number));
            assert_eq!(*text, *number.to_string().as_bytes());
        }
    }

    #[test]
    fn pieces_of_any_length_join_without_their_padding() {
        let (mut text, mut expected) = (Text::default(), Vec::new());
        for len in 0..=255 {
            let piece = vec![len; len.into()];
            let twice = Piece::<32>::new(&piece);
            text.append_after(&twice, |line| line.piece(&twice));
            expected.extend(piece.repeat(2));
        }
        let longest = vec![b'x'; 10 * WINDOW];
        text.append_after(&Piece::<32>::new(&longest), |_| {});
        expected.extend(longest);
        assert_eq!(*text, *expected);
    }
}
