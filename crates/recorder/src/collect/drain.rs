//! Moves records from the rings to the trace, a batch from one ring at a time.

mod commit;
mod leaves;
mod summary;

use std::sync::Arc;

use super::checkpoint::{Checkpoint, SavedTimes};
use super::decode::{Clock, Decoder, Phase, Record, Times};
use super::lines::{Batch, Encoder, reason_of};
use super::metadata::{self, About, LINE_BYTES};
use super::output::Output;
use super::scribe::Scribe;
use super::summary_file::SummaryFile;
use super::tally::{SharedTally, Tally};
use super::timeline::{Anchor, Timeline};
use crate::config::{Declarations, Mode};
use crate::ring::catalog::{self, Role};
use crate::ring::{Entry, Gap, Loss, Ring, RingFile};
use scopestats_model::UNSAVED;
use scopestats_model::error::Result;
use scopestats_os as os;
use scopestats_os::file::HeldFile;

/// Small enough to stay in the cache between formatting and the write.
const BATCH_BYTES: usize = 256 << 10;
/// The limit in summary mode, where a batch has no text.
const BATCH_RECORDS: u64 = 8 << 10;
/// A ring that has been written this far is worth taking its page faults for.
const PREFAULT_AFTER_WORDS: u64 = 8 << 10;

/// How far a pass goes in each ring.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// So that one thread's backlog does not hold up the others' records.
    OneBatch,
    Everything,
}

pub struct Drain {
    file: Arc<RingFile>,
    output: Arc<Output>,
    scribe: Option<Scribe>,
    about: About,
    written_metadata: Vec<u8>,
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
    spare_batches: Vec<Batch>,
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
            output: Arc::new(Output::new(trace)),
            scribe: None,
            about,
            written_metadata: Vec::new(),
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
            spare_batches: Vec::new(),
            lanes: Vec::new(),
            skipped_bytes: 0,
        }
    }

    /// Drains the rings once. True if any has more; else all that it took is in the trace.
    pub fn pass(&mut self, reach: Reach) -> Result<bool> {
        let has_more = self.drain_rings(reach)?;
        if !has_more {
            self.catch_up(0)?;
        }
        Ok(has_more)
    }

    fn drain_rings(&mut self, reach: Reach) -> Result<bool> {
        let file = self.file.clone();
        if reach == Reach::Everything {
            self.make_save_due();
            self.tally.lock().counters.make_due();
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
                Role::Sum | Role::Max => tally.counters.add(item),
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
        let now = Anchor::now();
        let mut ends = [now; 2];
        if let Clock::Ticks(timeline) = &mut self.times.clock {
            timeline.add(now);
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
            self.commit_soon((index, cursor), cursor.position != lane.published)?;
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
            if self.take_leaves(tally, entry, &consumer, lane.published, decoder) {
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
        let now = self.now();
        (self.tally.lock().counters).report_changes(&self.file, |item, value| {
            self.encoder.counter(&mut self.batch, item, now, value);
        });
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

    /// In recovery, the last time at which the run is known to have been alive.
    fn now(&mut self) -> Option<u64> {
        if self.is_live {
            return self.times.at(os::clock::monotonic_ns(), true);
        }
        let saved = self.file.header().times.read_or_earlier::<SavedTimes>()?;
        let lanes = self.lanes.iter().flatten();
        let records = lanes.map(|lane| lane.decoder.cursor.last_ns);
        Some(records.fold(self.times.at(saved.ends[1].ns, true)?, u64::max))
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
        if self.summary.is_none() {
            self.output.send().or_else(|error| self.fail(error))?;
        }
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
        self.output.write_metadata(line, &mut self.written_metadata)
    }
}
