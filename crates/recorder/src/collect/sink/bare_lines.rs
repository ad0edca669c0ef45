//! The lines of bare records. All but a few digits of each are copied from text that is kept.

use super::lines::{Encoder, Lines};
use super::text::{LONGEST_FILL, Piece, Text};
use crate::collect::bare::{MOST_STEPS, Part, Step};
use crate::ring::Head;
use scopestats_os as os;

/// With this many, a thread's depths and a few rings each have their own.
const PLACES: usize = 32;
/// A place lasts for this many nanoseconds, which leaves six digits of the time to each line.
const MILLION: u64 = 1_000_000;
/// The most that a line has after its site.
const LONGEST_REST: usize = Middle::LONGEST + r#"123456,"dur":123456}"#.len() + 1;
/// What may be written after a site. Any offset of one byte stays inside, so none is checked.
const WINDOW: usize = 256 + 32;

/// What lies between a line's site and the last digits of its time, such as
/// `,"phase":"end","task_id":0,"depth":1,"ring":0,"tid":1,"ts":52`.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Middle {
    padded: [u8; Self::LONGEST],
    len: u8,
}

/// One depth and ring of one thread, during one millisecond.
struct Place {
    head: Head,
    tid: u64,
    since: u64,
    begin: Middle,
    end: Middle,
}

pub struct BareEncoder {
    places: Box<[Option<Place>; PLACES]>,
    scratch: Text,
}

impl BareEncoder {
    pub fn new() -> Self {
        Self {
            places: Box::new([const { None }; PLACES]),
            scratch: Text::default(),
        }
    }

    /// However long the sites' names are, so many steps take a batch only a little past its size.
    pub fn most_steps(encoder: &Encoder) -> usize {
        ((LONGEST_FILL - WINDOW) / longest_step(encoder)).clamp(1, MOST_STEPS)
    }

    /// Gives the same text as `encoder` does for the steps' records.
    pub fn steps(&mut self, out: &mut Lines, encoder: &Encoder, tid: u64, mut steps: &[Step]) {
        while !steps.is_empty() {
            let most = steps.len() * longest_step(encoder) + WINDOW;
            out.text.fill(most, |room| {
                os::vectors::with_wide_moves(
                    #[inline(always)]
                    || self.usual_steps(room, encoder, tid, &mut steps),
                )
            });
            if let Some(step) = steps.split_off_first() {
                (step.records(tid)).for_each(|record| encoder.record(out, &record, &[]));
                self.keep_place(encoder, tid, step);
            }
        }
    }

    /// Takes steps while their places are kept. Returns how much of `room` it has filled.
    #[inline(always)]
    fn usual_steps(
        &self,
        mut room: &mut [u8],
        encoder: &Encoder,
        tid: u64,
        steps: &mut &[Step],
    ) -> usize {
        let (whole, mut left) = (room.len(), *steps);
        'steps: while let Some(&Step { head, .. }) = left.first()
            && let (index, key) = Place::key(head)
            && let Some(place) = &self.places[index]
            && (place.head, place.tid) == (key, tid)
        {
            let site = encoder.site(head.site());
            while let [step, rest @ ..] = left
                && step.head == head
            {
                let (first, dur) = (step.ts.wrapping_sub(place.since), step.dur);
                if first >= MILLION || dur >= MILLION {
                    break 'steps;
                }
                let mut last = first;
                if step.part != Part::End {
                    last += dur;
                    if last >= MILLION {
                        break 'steps;
                    }
                    put_line(&mut room, site, &place.begin, first, None);
                }
                if step.part != Part::Begin {
                    put_line(&mut room, site, &place.end, last, Some(dur));
                }
                left = rest;
            }
        }
        *steps = left;
        whole - room.len()
    }

    fn keep_place(&mut self, encoder: &Encoder, tid: u64, step: &Step) {
        let ((index, head), millions) = (Place::key(step.head), step.last_ts() / MILLION);
        let [begin, end] = [Part::Begin, Part::End].map(|part| {
            self.scratch.clear();
            self.scratch.append(|line| {
                encoder.put_place(line, &Step { part, ..*step }.first_record(tid));
                line.put(br#","ts":"#);
                line.number(millions);
            });
            Middle::new(&self.scratch)
        });
        // In the first millisecond a time has fewer than six digits, and in the last it may wrap.
        let is_usual = (1..u64::MAX / MILLION).contains(&millions);
        self.places[index] = begin
            .zip(end)
            .filter(|_| is_usual)
            .map(|(begin, end)| Place {
                head,
                tid,
                since: millions * MILLION,
                begin,
                end,
            });
    }
}

impl Middle {
    const LONGEST: usize = 96;

    fn new(text: &[u8]) -> Option<Self> {
        let (mut padded, len) = ([0; _], text.len() as u8);
        padded.get_mut(..text.len())?.copy_from_slice(text);
        Some(Self { padded, len })
    }
}

impl Place {
    /// Where the place of this head is kept, and its own head.
    #[inline(always)]
    fn key(head: Head) -> (usize, Head) {
        let (ring, depth) = (head.ring(), head.depth());
        let index = (depth + 5 * usize::from(ring)) % PLACES;
        (index, Head::ROOT.placed(ring, depth))
    }
}

fn longest_step(encoder: &Encoder) -> usize {
    2 * (encoder.longest_site + LONGEST_REST)
}

/// Both numbers are below a million. Each text overwrites the excess of the one before.
#[inline(always)]
fn put_line(room: &mut &mut [u8], site: &Piece<64>, middle: &Middle, ts: u64, dur: Option<u64>) {
    let (ts, site_len) = (ts as u32, site.copy_to(room));
    let rest = &mut std::mem::take(room)[site_len..];
    let line: &mut [u8; WINDOW] = rest.first_chunk_mut().expect("room was made");
    *line.first_chunk_mut().expect("it fits") = middle.padded;
    let mut at = usize::from(middle.len);
    let mut put = |text: &[u8], len: u8| {
        line[at..at + text.len()].copy_from_slice(text);
        at += usize::from(len);
    };
    put(&three_digits(ts / 1000).to_le_bytes(), 3);
    put(&three_digits(ts % 1000).to_le_bytes(), 3);
    if let Some(dur) = dur.map(|dur| dur as u32) {
        put(br#","dur": "#, 7);
        let mut put_leading = |number| {
            let digits = three_digits(number);
            let len = (digits >> 24) % 4;
            put(&(digits >> (24 - 8 * len)).to_le_bytes(), len as u8);
        };
        if dur < 1000 {
            put_leading(dur);
        } else {
            put_leading(dur / 1000);
            put(&three_digits(dur % 1000).to_le_bytes(), 3);
        }
    }
    put(b"}\n", 2);
    *room = &mut rest[at..];
}

/// The digits of a number below 1,000, the first in the lowest byte, and in the highest how many
/// it needs. The whole table stays in the first-level cache.
#[inline(always)]
fn three_digits(number: u32) -> u32 {
    static THREE_DIGITS: [u32; 1000] = {
        let (mut table, mut n) = ([0; 1000], 0);
        while n < table.len() {
            table[n] = u32::from_le_bytes([
                b'0' + (n / 100) as u8,
                b'0' + (n / 10 % 10) as u8,
                b'0' + (n % 10) as u8,
                1 + (n >= 10) as u8 + (n >= 100) as u8,
            ]);
            n += 1;
        }
        table
    };
    THREE_DIGITS[number as usize]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use scopestats_model::Site;

    fn any_step() -> impl Strategy<Value = Step> {
        let number = || {
            (any::<u64>(), prop_oneof![1..64u32, 42..64u32]).prop_map(|(bits, shift)| bits >> shift)
        };
        let ts =
            prop_oneof![1 => number(), 1 => 998_000..1_002_000u64, 8 => 12_000_000..13_002_000u64];
        let part = prop::sample::select(vec![Part::Begin, Part::End, Part::Leaf]);
        let depth = prop_oneof![0..2usize, 0..4096usize];
        let ring = prop_oneof![Just(0), any::<u8>()];
        (part, 0..4u32, ring, depth, ts, number()).prop_map(|(part, site, ring, depth, ts, dur)| {
            let head = Head::new(site, 0).placed(ring, depth);
            Step {
                part,
                head,
                ts,
                dur,
            }
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn steps_give_the_same_bytes_as_their_records(
            batches in prop::collection::vec((prop_oneof![1..3u64, any::<u64>()], prop::collection::vec(any_step(), 0..200)), 1..5),
        ) {
            let (mut encoder, mut bare) = (Encoder::new(), BareEncoder::new());
            for (id, len) in [1, 45, 300].into_iter().enumerate() {
                encoder.add_site(id as u32, &Site { location: "é".repeat(len).into(), ..Site::root() });
            }
            let (mut fast, mut plain) = (Lines::default(), Lines::default());
            for (tid, steps) in batches {
                bare.steps(&mut fast, &encoder, tid, &steps);
                steps.iter().for_each(|step| step.records(tid).for_each(|it| encoder.record(&mut plain, &it, &[])));
            }
            prop_assert_eq!(str::from_utf8(&fast.text)?, str::from_utf8(&plain.text)?);
        }
    }
}
