//! Moves records from the rings to the trace, each exactly once, wherever the process is killed.
//!
//! A batch comes from one ring and is committed in three steps:
//!
//! 1. Its lines are written at the trace's end.
//! 2. One store makes a new [`Checkpoint`] current: the trace's length and the ring's cursor.
//! 3. The ring's own cursor follows, which frees the entries.
//!
//! Recovery cuts the trace back to the checkpoint, repeats step 3, and drains on.

mod summary;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::counters::Counter;
use super::decode::{Clock, Decoder, Phase, Record, Times};
use super::lines::{Batch, Encoder, count_records, reason_of};
use super::metadata::{self, About, LINE_BYTES};
use super::output::Output;
use super::summary_file::SummaryFile;
use super::tally::{SharedTally, Tally};
use super::timeline::{Anchor, Timeline};
use crate::config::{Declarations, Mode};
use crate::error::{Error, Result};
use crate::os::{self, file::HeldFile};
use crate::ring::catalog::{self, Role};
use crate::ring::{Cursor, Entry, Gap, Loss, Ring, RingFile};
use crate::trace::UNSAVED;

/// Small enough to stay in the cache between formatting and the write.
const BATCH_BYTES: usize = 256 << 10;
/// The limit in summary mode, where a batch has no text.
const BATCH_RECORDS: u64 = 8 << 10;
/// A ring that has been written this far is worth taking its page faults for.
const PREFAULT_AFTER_WORDS: u64 = 8 << 10;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    pub file_len: u64,
    pub written: u64,
    pub dropped: u64,
    pub excess_values: u64,
    /// By [`Loss`].
    pub(super) losses_reported: [u64; 3],
    /// The ring of the last batch, and its cursor after it.
    pub(super) ring: Option<(usize, Cursor)>,
    /// Summary mode: `written` counts records that may not have been saved, until recovery sorts them.
    pub(super) is_ahead_of_file: bool,
    /// Those that were not, until a `dropped` line tells of them.
    pub(super) unsaved: u64,
    pub error: Option<String>,
    pub complete: bool,
    pub recovered: bool,
}

impl Checkpoint {
    pub fn total(&self) -> u64 {
        self.written.saturating_add(self.dropped)
    }

    /// The first error stands.
    pub fn fail(&mut self, error: &str) {
        self.error.get_or_insert_with(|| metadata::cut(error, 768));
    }
}

/// What a later process needs to make sense of the entries' times.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedTimes {
    pub origin_ns: u64,
    pub ends: [Anchor; 2],
}

/// How far a pass goes in each ring.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// So that one thread's backlog does not hold up the others' records.
    OneBatch,
    Everything,
}

pub struct Drain {
    file: Arc<RingFile>,
    output: Output,
    about: About,
    pub checkpoint: Checkpoint,
    times: Times,
    /// False in recovery, where the clocks have nothing to do with the run's, and where a write
    /// error must leave the rings as they are.
    is_live: bool,
    /// Once set, records are counted as dropped instead of written.
    has_failed: bool,
    declarations: Declarations,
    declarations_seen: u64,
    catalog: catalog::Reader,
    pub tally: SharedTally,
    /// Takes the place of `output` while a run in summary mode is live.
    summary: Option<SummaryFile>,
    encoder: Encoder,
    batch: Batch,
    /// By ring.
    lanes: Vec<Option<Lane>>,
    /// Bytes of the rings that made no sense.
    skipped_bytes: u64,
}

struct Lane {
    decoder: Decoder,
    /// What the pass found before it read the catalog and the clock, which so cover it.
    gap: Gap,
    published: u64,
    is_prefaulted: bool,
}

impl Drain {
    /// Starts a trace, at the time `origin`.
    pub fn start(
        file: Arc<RingFile>,
        trace: Arc<HeldFile>,
        about: About,
        origin: Anchor,
    ) -> Result<Self> {
        // Twice, so that either copy can stand in for the other.
        file.header().about.write(&about);
        file.header().about.write(&about);
        let clock = Clock::named(&about.clock, || Some(Timeline::new(origin)));
        let times = Times {
            clock,
            origin_ns: origin.ns,
        };
        let is_summary = about.settings.mode == Mode::Summary;
        let summary = is_summary.then(|| SummaryFile::new(&trace)).transpose()?;
        let checkpoint = Checkpoint {
            file_len: LINE_BYTES as u64,
            is_ahead_of_file: is_summary,
            ..Checkpoint::default()
        };
        file.header().checkpoint.write(&checkpoint);
        let mut drain = Self::resume(file, trace, about, checkpoint, times);
        drain.is_live = true;
        drain.read_declarations();
        drain.write_metadata()?;
        drain.summary = summary;
        drain.anchor();
        Ok(drain)
    }

    pub(super) fn resume(
        file: Arc<RingFile>,
        trace: Arc<HeldFile>,
        about: About,
        checkpoint: Checkpoint,
        times: Times,
    ) -> Self {
        Self {
            file,
            output: Output::new(trace),
            about,
            checkpoint,
            times,
            is_live: false,
            has_failed: false,
            declarations: Declarations::default(),
            declarations_seen: 0,
            catalog: catalog::Reader::default(),
            tally: SharedTally::new(),
            summary: None,
            encoder: Encoder::new(),
            batch: Batch::default(),
            lanes: Vec::new(),
            skipped_bytes: 0,
        }
    }

    /// Drains the rings once. True if any has more.
    pub fn pass(&mut self, reach: Reach) -> Result<bool> {
        let file = self.file.clone();
        if reach == Reach::Everything {
            self.make_save_due();
        }
        let has_news = self.look_at_rings(&file);
        self.read_catalog();
        if self.read_declarations() && self.summary.is_none() {
            // A reader must find a resource in line 1 before it meets its values.
            self.refresh_metadata()?;
        }
        if !has_news {
            return Ok(false);
        }
        self.anchor();
        let mut has_more = false;
        for (index, ring) in file.rings() {
            let Some(mut lane) = self.lanes.get_mut(index).and_then(Option::take) else {
                continue;
            };
            let mut drained = Ok(());
            if !self.leaves_for_later(ring, &lane, reach) {
                drained = self.drain_ring(index, ring, &mut lane, reach);
                has_more |= lane.decoder.cursor.position != lane.published;
            }
            self.lanes[index] = Some(lane);
            drained?;
        }
        Ok(has_more)
    }

    fn look_at_rings(&mut self, file: &RingFile) -> bool {
        let mut has_news = false;
        for (index, ring) in file.rings() {
            // In this order: a gap is reported only after the entries that came before it.
            let (gap, published) = (ring.latest_gap(), ring.consumer().published());
            self.lanes
                .resize_with(self.lanes.len().max(index + 1), || None);
            let lane = self.lanes[index].get_or_insert_with(|| Lane {
                decoder: Decoder::new(ring.cursor()),
                gap,
                published,
                is_prefaulted: false,
            });
            (lane.gap, lane.published) = (gap, published);
            let cursor = lane.decoder.cursor;
            has_news |= cursor.position != published || cursor.lost_reported < gap.lost;
            if self.is_live && !lane.is_prefaulted && published > PREFAULT_AFTER_WORDS {
                ring.prefault();
                lane.is_prefaulted = true;
            }
        }
        has_news
    }

    fn read_catalog(&mut self) {
        let mut tally = self.tally.lock();
        while let Some(item) = self.catalog.next(&self.file) {
            match item.role {
                Role::Scope | Role::Span => {
                    tally.add_site(item.id, self.encoder.add_site(item.id, item.location()));
                }
                Role::Sum | Role::Max => tally.counters.push(Counter::new(item)),
            }
        }
    }

    /// True if they have changed.
    fn read_declarations(&mut self) -> bool {
        let document = &self.file.header().declarations;
        let generation = document.generation();
        if std::mem::replace(&mut self.declarations_seen, generation) == generation {
            return false;
        }
        self.declarations = document.read_or_earlier().unwrap_or_default();
        self.encoder.declare(&self.declarations);
        self.tally.lock().declare(&self.declarations);
        true
    }

    fn anchor(&mut self) {
        if !self.is_live {
            return;
        }
        let mut ends = Default::default();
        if let Clock::Ticks(timeline) = &mut self.times.clock {
            timeline.add(Anchor::now());
            ends = timeline.ends();
        }
        let origin_ns = self.times.origin_ns;
        self.file
            .header()
            .times
            .write(&SavedTimes { origin_ns, ends });
    }

    fn drain_ring(
        &mut self,
        index: usize,
        ring: Ring,
        lane: &mut Lane,
        reach: Reach,
    ) -> Result<()> {
        loop {
            let before = lane.decoder.cursor;
            self.fill_batch(ring, lane);
            let cursor = lane.decoder.cursor;
            if cursor == before {
                return Ok(());
            }
            self.commit(Some((index, cursor)))?;
            ring.advance(cursor);
            if reach == Reach::OneBatch {
                return Ok(());
            }
        }
    }

    fn fill_batch(&mut self, ring: Ring, lane: &mut Lane) {
        let shared = self.tally.clone();
        let tally = &mut *shared.lock();
        let (consumer, decoder) = (ring.consumer(), &mut lane.decoder);
        while decoder.cursor.position != lane.published {
            let is_full =
                self.batch.text.len() >= BATCH_BYTES || self.batch.records >= BATCH_RECORDS;
            if is_full && !decoder.holds_name() {
                return;
            }
            let Some(entry) = Entry::between(&consumer, decoder.cursor.position, lane.published)
            else {
                let (resume, skipped) =
                    Entry::search(&consumer, decoder.cursor.position, lane.published);
                decoder.cursor.position = resume;
                self.skipped_bytes += skipped * 8;
                continue;
            };
            if self.summary.is_some()
                && self.take_leaves(tally, entry, &consumer, lane.published, decoder)
            {
                continue;
            }
            if let Some(record) = decoder.decode(&entry, &mut self.times) {
                self.take(tally, record, entry.values());
            }
        }
        if let Some(record) = decoder.report(lane.gap, &mut self.times) {
            self.take(tally, record, &[]);
        }
    }

    #[inline(always)]
    fn take(&mut self, tally: &mut Tally, record: Record, values: &[u64]) {
        tally.add(&record, values);
        match (&mut self.summary, record.phase) {
            (None, _) => self.encoder.record(&mut self.batch, &record, values),
            (Some(summary), phase) => {
                self.encoder.count(&mut self.batch, &record, values.len());
                if let Phase::Dropped { .. } = phase {
                    summary.note_gap(record);
                }
            }
        }
    }

    /// Writes what is not in the rings: counters, other losses, and line 1.
    pub fn report(&mut self) -> Result<()> {
        // Even when idle, so that recovery has the counter's rate over the whole run.
        self.anchor();
        let saves = self.is_due_to_save();
        if saves {
            self.pass(Reach::Everything)?;
        }
        let now = self
            .is_live
            .then(|| self.times.at(os::clock::monotonic_ns(), true))
            .flatten();
        for counter in &mut self.tally.lock().counters {
            if let Some(value) = counter.news(&self.file) {
                self.encoder
                    .counter(&mut self.batch, &counter.item, now, value);
            }
        }
        for why in Loss::ALL {
            let losses = self.file.header().losses(why);
            let reported =
                std::mem::replace(&mut self.checkpoint.losses_reported[why as usize], losses);
            if losses > reported {
                self.encoder
                    .loss(&mut self.batch, reason_of(why), losses - reported);
            }
        }
        if !self.batch.text.is_empty() {
            self.commit(None)?;
        }
        if self.summary.is_some() && !saves {
            return Ok(());
        }
        self.refresh_metadata()
    }

    /// Drains all that is left, and gives line 1 its last form.
    pub fn finish(&mut self) -> Result<()> {
        if let unsaved @ 1.. = std::mem::take(&mut self.checkpoint.unsaved) {
            self.encoder.loss(&mut self.batch, UNSAVED, unsaved);
            self.commit(None)?;
        }
        if !self.checkpoint.complete {
            self.pass(Reach::Everything)?;
            self.report()?;
            // Even with nothing to write, this finds a trace that has been removed.
            self.commit(None)?;
        }
        self.output.trim(self.checkpoint.file_len);
        self.forgive_failed_save();
        if let Some(damage) = self.damage() {
            self.checkpoint
                .fail(&format!("the ring file is damaged: {damage}"));
        }
        self.checkpoint.complete |= self.is_live && self.checkpoint.error.is_none();
        self.checkpoint.recovered = !self.is_live && !self.checkpoint.complete;
        self.file.header().checkpoint.write(&self.checkpoint);
        self.refresh_metadata()
    }

    pub(super) fn damage(&self) -> Option<String> {
        match (self.skipped_bytes, self.catalog.met_damage) {
            (0, false) => None,
            (0, true) => Some("some sites' names are unreadable".into()),
            (bytes, _) => Some(format!("{bytes} bytes of records are unreadable")),
        }
    }

    fn commit(&mut self, ring: Option<(usize, Cursor)>) -> Result<()> {
        let (mut bytes, mut records) = (0, 0);
        if self.summary.is_some() {
            records = self.batch.records;
        } else if !self.has_failed {
            (bytes, records) = match self
                .output
                .append(&self.batch.text, self.checkpoint.file_len)
            {
                Ok(()) => (self.batch.text.len(), self.batch.records),
                Err((error, kept)) => {
                    self.fail(error)?;
                    (kept, count_records(&self.batch.text[..kept]))
                }
            };
        }
        let checkpoint = &mut self.checkpoint;
        checkpoint.file_len += bytes as u64;
        checkpoint.written += records;
        checkpoint.dropped = (checkpoint.dropped.saturating_add(self.batch.lost))
            .saturating_add(self.batch.records - records);
        checkpoint.excess_values += self.batch.excess_values;
        checkpoint.ring = ring;
        self.file.header().checkpoint.write(checkpoint);
        self.file.signals.note_progress();
        self.batch.clear();
        Ok(())
    }

    fn refresh_metadata(&mut self) -> Result<()> {
        if self.summary.is_none() {
            return self.write_metadata().or_else(|error| self.fail(error));
        }
        self.save();
        self.tally.lock().metadata = self.render_metadata();
        Ok(())
    }

    fn render_metadata(&self) -> Vec<u8> {
        metadata::render(
            &self.about,
            &self.declarations,
            &self.checkpoint,
            self.file.header(),
        )
    }

    fn write_metadata(&mut self) -> Result<()> {
        let line = self.render_metadata();
        self.tally.lock().metadata.clone_from(&line);
        self.output.write_metadata(line)
    }

    /// A live run goes on without the file. Writing again after a hole would leave scopes unpaired.
    fn fail(&mut self, error: Error) -> Result<()> {
        if !self.is_live {
            return Err(error);
        }
        if !std::mem::replace(&mut self.has_failed, true) {
            os::stderr::warn(format_args!(
                "{error}; later records are counted as dropped"
            ));
            self.checkpoint.fail(&error.to_string());
            self.checkpoint.complete = false;
            self.tally.lock().metadata = self.render_metadata();
            self.file.header().checkpoint.write(&self.checkpoint);
        }
        Ok(())
    }
}
