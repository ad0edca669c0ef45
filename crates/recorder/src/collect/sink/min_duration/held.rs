//! One thread's records, held back until it is known whether their scopes are long enough.

use std::ops::Range;
use std::time::Instant;

use crate::collect::decode::{Phase, Record};

/// Past so many records, the scopes around them are written however short they turn out.
const MOST_HELD: usize = 16 << 10;

/// Takes the records that are to be written.
pub type Pass<'a> = &'a mut dyn FnMut(&Record, &[u64]);

#[derive(Default)]
pub struct Held {
    /// Empty, or else it starts with a begin. Each has its place in `values`.
    records: Vec<(Record, Range<usize>)>,
    values: Vec<u64>,
    /// Where the begins of the open scopes are in `records`.
    begins: Vec<usize>,
    /// So many of those scopes, from the outermost, were open at that instant.
    seen: Option<(usize, Instant)>,
    /// It goes with the next record that is passed on.
    pub thread_name: Option<Vec<u8>>,
}

impl Held {
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// Passes the record on, holds it, or leaves it out with its scope's begin, tasks and tags.
    pub fn add(&mut self, record: &Record, values: &[u64], least: u64, pass: Pass) {
        if record.thread_name.is_some() {
            self.thread_name.clone_from(&record.thread_name);
        }
        let innermost = self.begins.last().map(|&at| self.records[at].0.head);
        match (record.phase, innermost) {
            (Phase::End { dur: Some(dur), .. }, Some(begin))
                if dur < least
                    && begin.depth() == record.head.depth()
                    && begin.site() == record.head.site() =>
            {
                self.leave_out_innermost(pass);
            }
            (Phase::End { .. } | Phase::Dropped { .. }, Some(_)) => {
                self.release_all(pass);
                self.pass_on(record, values, pass);
            }
            (Phase::Begin, _) | (_, Some(_)) => {
                if let Phase::Begin = record.phase {
                    self.begins.push(self.records.len());
                }
                self.hold(record, values);
                if self.records.len() >= MOST_HELD {
                    self.make_room(record.ts.unwrap_or(0).saturating_sub(least), pass);
                }
            }
            (_, None) => self.pass_on(record, values, pass),
        }
    }

    fn hold(&mut self, record: &Record, values: &[u64]) {
        let place = self.values.len()..self.values.len() + values.len();
        self.values.extend_from_slice(values);
        let thread_name = None;
        self.records.push((
            Record {
                thread_name,
                ..*record
            },
            place,
        ));
    }

    fn pass_on(&mut self, record: &Record, values: &[u64], pass: Pass) {
        let thread_name = self.thread_name.take();
        pass(
            &Record {
                thread_name,
                ..*record
            },
            values,
        );
    }

    /// Pool records and spans stay. They have no values.
    fn leave_out_innermost(&mut self, pass: Pass) {
        let Some(at) = self.begins.pop() else { return };
        let values = self.records[at].1.start;
        self.values.truncate(values);
        let goes = |(record, place): &mut (Record, Range<usize>)| {
            *place = values..values;
            matches!(
                record.phase,
                Phase::Begin | Phase::Task { .. } | Phase::Tag { .. }
            )
        };
        self.records.extract_if(at.., goes).for_each(drop);
        let open = self.begins.len();
        self.seen = (self.seen.filter(|_| open > 0)).map(|(scopes, at)| (scopes.min(open), at));
        if open == 0 {
            self.release_all(pass);
        }
    }

    /// Scopes that began by `long_ago` are long enough already.
    #[cold]
    fn make_room(&mut self, long_ago: u64, pass: Pass) {
        let is_long = |&at: &usize| self.records[at].0.ts <= Some(long_ago);
        self.release(self.begins.partition_point(is_long), pass);
        if self.records.len() > MOST_HELD / 2 {
            self.release_all(pass);
        }
    }

    pub fn release_all(&mut self, pass: Pass) {
        self.release(self.begins.len(), pass);
    }

    /// Notes which scopes are open now, unless some that were noted earlier still are.
    pub fn note_open_scopes(&mut self, now: Instant) {
        self.seen = self
            .seen
            .or(Some((self.begins.len(), now)).filter(|it| it.0 > 0));
    }

    /// Releases the scopes that were noted as open by `long_ago`.
    pub fn release_noted(&mut self, long_ago: Instant, pass: Pass) {
        if let Some((scopes, _)) = self.seen.filter(|it| it.1 <= long_ago) {
            self.release(scopes, pass);
        }
    }

    /// Passes on so many of the open scopes, from the outermost, with all that is directly in them.
    fn release(&mut self, scopes: usize, pass: Pass) {
        let end = (self.begins.get(scopes).copied()).unwrap_or(self.records.len());
        let words = self
            .records
            .get(end)
            .map_or(self.values.len(), |it| it.1.start);
        for (mut record, place) in self.records.drain(..end) {
            record.thread_name = self.thread_name.take();
            pass(&record, &self.values[place]);
        }
        self.values.drain(..words);
        self.begins.drain(..scopes);
        self.begins.iter_mut().for_each(|at| *at -= end);
        (self.records.iter_mut()).for_each(|(_, it)| *it = it.start - words..it.end - words);
        self.seen = None;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::ring::Head;

    const LEAST: u64 = 6;

    /// One record at each time, with that time as its value, and whether it should be written.
    fn records(moves: &[u8]) -> Vec<(Record, bool)> {
        let (mut all, mut open) = (Vec::<(Record, bool)>::new(), Vec::<Vec<usize>>::new());
        for (ts, step) in moves.iter().enumerate() {
            let mut is_written = true;
            let phase = match (step, open.last_mut()) {
                (0 | 1, Some(members)) => {
                    let dur = (ts - members[0]) as u64;
                    is_written = dur >= LEAST;
                    members.iter().for_each(|&at| all[at].1 = is_written);
                    open.pop();
                    Phase::End {
                        dur: Some(dur),
                        unwound: false,
                    }
                }
                (2, members) => {
                    members.into_iter().for_each(|it| it.push(ts));
                    Phase::Task { id: 0 }
                }
                (3, _) => Phase::SpanEnd { id: 0 },
                _ => {
                    open.push(vec![ts]);
                    Phase::Begin
                }
            };
            let depth = open.len() - usize::from(matches!(phase, Phase::Begin));
            let (head, thread_name) = (Head::ROOT.placed(0, depth), (ts == 0).then(Vec::new));
            all.push((
                Record {
                    phase,
                    head,
                    tid: 1,
                    ts: Some(ts as u64),
                    thread_name,
                },
                is_written,
            ));
        }
        all
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_long_scopes_and_all_spans_come_out_in_order(
            moves in prop::collection::vec(0..6u8, 1..80),
            period in 1..20u64,
        ) {
            let (all, mut held, mut passed) = (records(&moves), Held::default(), Vec::new());
            let pass = &mut |record: &Record, values: &[u64]| {
                passed.push((record.ts, values.first().copied(), record.thread_name.is_some()));
            };
            let value = |it: &Record| it.ts.filter(|_| !matches!(it.phase, Phase::SpanEnd { .. }));
            for (ts, (record, _)) in (0..).zip(&all) {
                held.add(record, value(record).as_slice(), LEAST, pass);
                if ts >= LEAST && ts % period == 0 {
                    held.make_room(ts - LEAST, pass);
                }
            }
            held.release_all(pass);
            let wanted = all.iter().filter(|it| it.1).enumerate();
            prop_assert_eq!(passed, Vec::from_iter(wanted.map(|(at, (it, _))| (it.ts, value(it), at == 0))));
        }
    }
}
