//! Moves records from the ring buffers to a sink, a batch from one buffer at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::bare::{self, MOST_STEPS, Step, Taken};
use super::checkpoint::Checkpoint;
use super::clock::RunClock;
use super::decode::{Decoder, Leaf, Phase, Record};
use super::journal::{Backlog, Batch, Journal};
use super::sink::{CounterValue, Reach, Sink};
use super::site_names::SiteNames;
use super::tagged::{self, MOST_TAGGED, Tagged};
use super::tally::Tally;
use crate::config::{Location, MAX_GROUPS};
use crate::ring::catalog::{self, Role};
use crate::ring::{Consumer, Cursor, Entries, Entry, EntryKind, Head, Loss};
use scopestats_model::UNSAVED;
use scopestats_model::error::Result;

/// A sink may end a batch earlier.
const BATCH_RECORDS: u64 = 8 << 10;
/// In one series, for a sink that takes those.
const MOST_LEAVES: usize = 32;

pub struct RingReader<S> {
    pub journal: Journal,
    stream: Stream<S>,
    /// By buffer.
    decoders: Vec<Decoder>,
    catalog: catalog::Reader,
    site_names: SiteNames,
    /// The generation of the declarations that the sink and the tally have.
    declarations_seen: u64,
}

/// The part of the reader that each record passes through.
struct Stream<S> {
    sink: S,
    clock: RunClock,
    /// By group, how many values are declared.
    widths: [usize; MAX_GROUPS],
    /// Words of the buffers that made no sense.
    skipped_words: u64,
    steps: Box<[Step; MOST_STEPS]>,
}

impl<S: Sink> RingReader<S> {
    pub fn new(journal: Journal, mut clock: RunClock, mut sink: S) -> Self {
        let mut site_names = SiteNames::default();
        sink.add_site(Head::ROOT.site(), &site_names.site_at(Location::ROOT));
        clock.sample(journal.file.header());
        Self {
            journal,
            stream: Stream {
                sink,
                clock,
                widths: [0; _],
                skipped_words: 0,
                steps: Box::new([Step::BLANK; _]),
            },
            decoders: Vec::new(),
            catalog: catalog::Reader::default(),
            site_names,
            declarations_seen: 0,
        }
    }

    /// Reads the buffers once. True if any has more; else all that it took is committed.
    pub fn pass(&mut self, reach: Reach) -> Result<bool> {
        // In this order, so that the catalog, the declarations and the clock cover what is read.
        let has_news = self.poll();
        self.read_catalog();
        self.read_declarations()?;
        let has_more = has_news && self.read_buffers(reach)?;
        if !has_more {
            self.stream.sink.flush(&mut self.journal)?;
        }
        Ok(has_more)
    }

    /// True if it has left some of what was there to read.
    fn read_buffers(&mut self, reach: Reach) -> Result<bool> {
        self.stream.clock.sample(self.journal.file.header());
        let mut unfinished = BinaryHeap::new();
        for index in 0..self.decoders.len() {
            unfinished.extend(self.read_batch(index, reach)?);
        }
        // The one that is furthest behind goes next, so that few pool calls wait for earlier ones.
        while reach == Reach::Everything
            && let Some(Reverse((_, index))) = unfinished.pop()
        {
            unfinished.extend(self.read_batch(index, reach)?);
        }
        Ok(!unfinished.is_empty())
    }

    /// The sink, once it knows the sites and the resources, for records that are in no buffer.
    pub fn informed_sink(&mut self) -> Result<(&mut S, &mut Journal)> {
        self.read_catalog();
        self.read_declarations()?;
        Ok((&mut self.stream.sink, &mut self.journal))
    }

    /// True if any buffer has something to read.
    fn poll(&mut self) -> bool {
        self.journal.poll();
        let consumers = self.journal.consumers();
        let cursor = |it: &Option<Consumer>| it.as_ref().map(Consumer::cursor).unwrap_or_default();
        let new = consumers[self.decoders.len()..].iter().map(cursor);
        self.decoders.extend(new.map(Decoder::new));
        let is_ahead = |consumer: &Consumer, read: Cursor| {
            read.position != consumer.published() || read.lost_reported < consumer.gap().lost
        };
        let mut buffers = consumers.iter().zip(&self.decoders);
        buffers.any(|(it, decoder)| it.as_ref().is_some_and(|it| is_ahead(it, decoder.cursor)))
    }

    fn read_catalog(&mut self) {
        let mut tally = self.journal.tally.lock();
        while let Some(item) = self.catalog.next(&self.journal.file) {
            match item.role {
                Role::Scope | Role::Span => {
                    let site = self.site_names.site_at(item.location());
                    self.stream.sink.add_site(item.id, &site);
                    tally.add_site(item.id, site);
                }
                Role::Sum | Role::Max => tally.counters.add(item),
                Role::Undeclared => {}
            }
        }
    }

    fn read_declarations(&mut self) -> Result<()> {
        let (journal, stream) = (&mut self.journal, &mut self.stream);
        let document = &journal.file.header().declarations;
        let generation = document.generation();
        if std::mem::replace(&mut self.declarations_seen, generation) == generation {
            return Ok(());
        }
        journal.declarations = document.read_or_earlier().unwrap_or_default();
        journal.tally.lock().declare(&journal.declarations);
        stream.widths = std::array::from_fn(|group| journal.declarations.width(group));
        stream.sink.declare(&journal.declarations);
        // Whoever reads the file must find a resource in line 1 before they meet its values.
        stream.sink.save(Reach::OneBatch, journal)
    }

    /// If the buffer has more, it returns the time that it has reached.
    fn read_batch(&mut self, index: usize, reach: Reach) -> Result<Option<Reverse<(u64, usize)>>> {
        let (stream, decoder) = (&mut self.stream, &mut self.decoders[index]);
        let Some(consumer) = &self.journal.consumers()[index] else {
            return Ok(None);
        };
        let before = decoder.cursor;
        let backlog = consumer.published().wrapping_sub(before.position);
        if reach == Reach::OneBatch
            && backlog < stream.sink.tolerated_backlog(consumer.capacity())
            && !self.journal.tally.lock().is_waiting()
        {
            return Ok(None);
        }
        stream.sink.start_batch(index, &self.journal);
        let mut batch = stream.read_batch(consumer, decoder, &mut self.journal.tally.lock());
        if decoder.cursor == before {
            return Ok(None);
        }
        batch.end = Some((index, decoder.cursor));
        batch.backlog = match consumer.published().wrapping_sub(decoder.cursor.position) {
            0 => Backlog::None,
            // A thread wakes the collector when a quarter is used.
            words if words < consumer.capacity() / 8 * 3 => Backlog::Small,
            _ => Backlog::Large,
        };
        let has_more = batch.backlog != Backlog::None;
        stream.sink.commit(batch, &mut self.journal)?;
        Ok(has_more.then_some(Reverse((decoder.cursor.last_ns, index))))
    }

    /// Stores what is not in the buffers: counters, other losses, and line 1. With
    /// [`Reach::Everything`], all that has been recorded is in the file afterwards.
    pub fn report(&mut self, mut reach: Reach) -> Result<()> {
        // Even when idle, so that recovery has the counter's rate over the whole run.
        self.stream.clock.sample(self.journal.file.header());
        // A refused call takes no number, so it leaves no hole among a pool's calls.
        let losses =
            [Loss::NoRing, Loss::Reentered].map(|it| self.journal.file.header().losses(it));
        if losses != [0; 2] {
            self.journal.tally.lock().accumulator.expect_losses();
        }
        if reach == Reach::Everything || self.stream.sink.wants_everything() {
            self.pass(Reach::Everything)?;
            self.give_up_lost_calls(reach)?;
            reach = Reach::Everything;
            self.journal.tally.lock().counters.make_due();
        }
        let has_counters = self.append_counters();
        let (journal, sink) = (&mut self.journal, &mut self.stream.sink);
        let mut batch = Batch::default();
        for why in Loss::ALL {
            let losses = journal.file.header().losses(why);
            let reported = journal.checkpoint.losses_reported[why as usize];
            if losses > reported {
                // The checkpoint of an earlier batch must not count these as reported.
                sink.flush(journal)?;
                sink.append_loss(why.reason(), losses - reported);
                batch.lost = batch.lost.saturating_add(losses - reported);
            }
            journal.checkpoint.losses_reported[why as usize] = losses;
        }
        if has_counters || batch.lost > 0 {
            sink.commit(batch, journal)?;
        }
        sink.save(reach, journal)
    }

    /// See [`Sink::is_saving`].
    pub fn is_saving(&mut self) -> bool {
        self.stream.sink.is_saving(&mut self.journal)
    }

    /// Brings the tally up to date with all that has been recorded, and saves nothing.
    pub fn catch_up(&mut self) -> Result<()> {
        self.pass(Reach::Everything)?;
        self.give_up_lost_calls(Reach::Everything)
    }

    /// Else a pool's figures would stand still behind a lost call. One that is only late was made
    /// before a call that has been read, so another whole pass finds it. Unless the host is
    /// asking, that is the next save's, which leaves a preempted hook time to finish.
    fn give_up_lost_calls(&mut self, asked_for: Reach) -> Result<()> {
        self.journal.tally.lock().accumulator.skip_overdue_calls();
        let has_any = self.journal.tally.lock().accumulator.mark_overdue_calls();
        if has_any && asked_for == Reach::Everything {
            self.pass(Reach::Everything)?;
            self.journal.tally.lock().accumulator.skip_overdue_calls();
        }
        Ok(())
    }

    /// True if any has changed.
    fn append_counters(&mut self) -> bool {
        // A dead run was alive at least until its last record.
        let records = self.decoders.iter().map(|it| it.cursor.last_ns);
        let ts = (self.stream.clock.now()).map(|now| records.fold(now, u64::max));
        let mut has_any = false;
        let counters = &mut self.journal.tally.lock().counters;
        counters.report_changes(&self.journal.file, |item, value| {
            has_any = true;
            self.stream.sink.append_counter(CounterValue {
                id: item.id,
                site: self.site_names.site_at(item.location()),
                role: item.role,
                ts,
                value,
            });
        });
        has_any
    }

    /// Reads all that is left, and gives line 1 its last form. `conclude` says how the run ended.
    pub fn finish(&mut self, conclude: impl FnOnce(&mut Checkpoint)) -> Result<()> {
        if let lost @ 1.. = std::mem::take(&mut self.journal.checkpoint.unsaved) {
            self.stream.sink.append_loss(UNSAVED, lost);
            let batch = Batch {
                lost,
                ..Batch::default()
            };
            self.stream.sink.commit(batch, &mut self.journal)?;
        }
        if !self.journal.checkpoint.complete {
            self.report(Reach::Everything)?;
            // Even with nothing to write, this finds a trace that has been removed.
            (self.stream.sink).commit(Batch::default(), &mut self.journal)?;
        }
        self.journal.tally.lock().finish();
        self.stream.sink.close(&mut self.journal)?;
        if let Some(damage) = self.damage() {
            self.journal.checkpoint.fail_for_damage(&damage);
        }
        conclude(&mut self.journal.checkpoint);
        self.journal.write_checkpoint();
        self.stream.sink.save(Reach::Everything, &mut self.journal)
    }

    pub fn damage(&self) -> Option<String> {
        match (self.stream.skipped_words * 8, self.catalog.met_damage) {
            (0, false) => None,
            (0, true) => Some("some sites' names are unreadable".into()),
            (bytes, _) => Some(format!("{bytes} bytes of records are unreadable")),
        }
    }
}

impl<S: Sink> Stream<S> {
    fn read_batch(&mut self, from: &Consumer, decoder: &mut Decoder, tally: &mut Tally) -> Batch {
        let mut batch = Batch::default();
        if let Some(mut entries) = from.entries(decoder.cursor.position) {
            while entries.words_left() > 0 {
                let is_full = self.sink.is_full() || batch.records >= BATCH_RECORDS;
                if is_full && !decoder.holds_name() {
                    decoder.cursor.position = entries.position();
                    return batch;
                }
                let Some(entry) = entries.peek() else {
                    let words = entries.damaged_words();
                    entries.skip(words);
                    self.skipped_words += words;
                    continue;
                };
                if !decoder.is_usual(&entry) {
                    entries.skip(entry.word_count());
                    let record = decoder.decode(&entry, &mut self.clock);
                    self.take_unusual(record, entry.values(), tally, &mut batch);
                    continue;
                }
                if let words @ 1.. = self.take_tagged(entry, entries, decoder, tally, &mut batch) {
                    entries.skip(words);
                    continue;
                }
                if let taken @ Taken { words: 1.., .. } =
                    self.take_bare(entry, entries, decoder, tally)
                {
                    batch.records += taken.records;
                    entries.skip(taken.words);
                    continue;
                }
                if let words @ 1.. = self.take_leaves(entry, entries, decoder, tally) {
                    batch.records += 2 * words / (2 * entry.word_count() + 1);
                    entries.skip(words);
                    continue;
                }
                entries.skip(entry.word_count());
                let record = decoder.decode_usual(&entry, &mut self.clock);
                self.take(&record, entry.values(), tally, &mut batch);
            }
        } else if decoder.cursor.position != from.published() {
            self.skipped_words += from.capacity();
        }
        decoder.cursor.position = from.published();
        let gap = decoder.report(from.gap(), &mut self.clock);
        self.take_unusual(gap, &[], tally, &mut batch);
        batch
    }

    #[inline(never)]
    fn take_unusual(
        &mut self,
        record: Option<Record>,
        values: &[u64],
        tally: &mut Tally,
        batch: &mut Batch,
    ) {
        if let Some(record) = record {
            self.take(&record, values, tally, batch);
        }
    }

    #[inline(always)]
    fn take(&mut self, record: &Record, values: &[u64], tally: &mut Tally, batch: &mut Batch) {
        tally.add(record, values);
        self.sink.append(record, values);
        match record.phase {
            Phase::Dropped { count } => batch.lost = batch.lost.saturating_add(count),
            Phase::Pool { .. } | Phase::Tag { .. } => {
                (batch.records, batch.has_new_records) = (batch.records + 1, true);
            }
            _ => {
                batch.records += 1;
                batch.excess_values += u64::from(values.len() > self.widths[record.head.group()]);
            }
        }
    }

    /// The fastest way, for begins and ends that have no values. `first` starts `entries`.
    #[inline(always)]
    fn take_bare(
        &mut self,
        first: Entry,
        entries: Entries,
        decoder: &mut Decoder,
        tally: &mut Tally,
    ) -> Taken {
        if !self.clock.has_times() || !bare::is_bare(&first) {
            return Taken::default();
        }
        let steps = &mut self.steps[..self.sink.most_steps()];
        let taken = bare::decode(entries.unbroken_words(), decoder, &mut self.clock, steps);
        tally.add_bare(decoder.cursor.tid, &steps[..taken.steps]);
        (self.sink).append_bare(decoder.cursor.tid, &steps[..taken.steps]);
        taken
    }

    /// Returns how many words it took. `first` starts `entries`.
    #[inline(always)]
    fn take_tagged(
        &mut self,
        first: Entry,
        entries: Entries,
        decoder: &mut Decoder,
        tally: &mut Tally,
        batch: &mut Batch,
    ) -> u64 {
        if !bare::is_bare(&first)
            || !self.clock.has_times()
            || Tagged::at(entries.unbroken_words()).is_none()
        {
            return 0;
        }
        let mut leaves = [Tagged::BLANK; MOST_TAGGED];
        let (count, words) = tagged::decode(
            entries.unbroken_words(),
            decoder,
            &mut self.clock,
            &mut leaves,
        );
        tally.add_tagged(decoder.cursor.tid, &leaves[..count]);
        self.sink
            .append_tagged(decoder.cursor.tid, &leaves[..count]);
        batch.records += 3 * count as u64;
        batch.has_new_records = true;
        words
    }

    /// The faster way for a series of scopes with nothing inside them, which is what a flood
    /// consists of. `first` starts `entries`. Returns how many words it took.
    #[inline(always)]
    fn take_leaves(
        &mut self,
        first: Entry,
        mut entries: Entries,
        decoder: &mut Decoder,
        tally: &mut Tally,
    ) -> u64 {
        // One alone is not worth the preparation.
        let mut ahead = entries;
        let is_series = first.kind == EntryKind::Begin
            && ahead.next_leaf(&first).is_some()
            && ahead.next_leaf(&first).is_some();
        if !is_series || first.values().len() > self.widths[first.head.group()] {
            return 0;
        }
        entries.limit(BATCH_RECORDS * first.word_count());
        let (sink, tid) = (&mut self.sink, decoder.cursor.tid);
        let (mut leaves, mut count) = ([Leaf::BLANK; MOST_LEAVES], 0);
        let words = tally.add_leaves(
            first,
            entries,
            decoder,
            &mut self.clock,
            #[inline(always)]
            |[begin, end], ts| {
                let (head, values) = (begin.head, [begin.values(), end.values()]);
                let leaf = Leaf {
                    head,
                    tid,
                    ts,
                    values,
                };
                if !S::TAKES_SERIES {
                    sink.append_leaves(&[leaf]);
                    return !sink.is_full();
                }
                (leaves[count], count) = (leaf, count + 1);
                if count < MOST_LEAVES {
                    return true;
                }
                sink.append_leaves(&leaves[..std::mem::take(&mut count)]);
                !sink.is_full()
            },
        );
        self.sink.append_leaves(&leaves[..count]);
        words
    }
}
