//! A counter track for each instance of a pool, in the order of its calls.

use std::io::{self, Write};

use super::Perfetto;
use super::packets::{Arg, Mark};
use scopestats_analysis::ledger::{Call, CertainLedger, Change, InstanceId};
use scopestats_model::{Catalog, Phase, PoolOp, Record};
use scopestats_reader::Entry;

#[derive(Default)]
struct Level {
    held: u64,
    /// The latest time so far. A call may have read the clock before an earlier call did.
    now: u64,
}

enum Step {
    Held(u64),
    /// So many calls are missing from the trace.
    Lost(u64),
}

#[derive(Default)]
pub struct PoolTracks {
    /// Each call carries its instance, since the last changes do not say whose they are.
    ledger: CertainLedger<InstanceId, Level>,
    /// Each with its time.
    due: Vec<(InstanceId, u64, Step)>,
}

fn play(
    due: &mut Vec<(InstanceId, u64, Step)>,
    level: &mut Level,
    call: &Call<InstanceId>,
    change: Change<'_, InstanceId>,
) {
    // Lost calls may have come right after the last that is known.
    if level.now == 0 || !matches!(change, Change::Lost(_)) {
        level.now = level.now.max(call.ts);
    }
    let (gone, come) = match change {
        Change::Allocated(block) => (0, block.size),
        Change::Freed(block) => (block.size, 0),
        Change::Resized { old, new } => (old.size, new.size),
        Change::Lost(count) => {
            due.push((call.holder, level.now, Step::Lost(count)));
            (level.held, 0)
        }
        Change::Failed | Change::Waited | Change::Misused(_) => return,
    };
    level.held = level.held.wrapping_sub(gone).wrapping_add(come);
    due.push((call.holder, level.now, Step::Held(level.held)));
}

impl<W: Write> Perfetto<'_, W> {
    /// Takes a pool record or a `dropped` one.
    pub(super) fn pool(&mut self, entry: &Entry<'_>, ts: u64) -> io::Result<()> {
        let record = &Record {
            ts,
            ..*entry.record
        };
        if let Phase::Pool(PoolOp::Failed | PoolOp::Waited) = record.phase {
            self.on_thread(entry, ts)?;
        }
        let PoolTracks { ledger, due } = &mut self.process.pools;
        let instance = (record.resource.into(), record.ring);
        ledger.add(record, instance, |level, call, change| {
            play(due, level, call, change)
        });
        self.write_due(entry.catalog)
    }

    pub(super) fn finish_pools(&mut self, catalog: &Catalog) -> io::Result<()> {
        let PoolTracks { ledger, due } = &mut self.process.pools;
        std::mem::take(ledger).finish(|level, call, change| play(due, level, call, change));
        self.write_due(catalog)
    }

    fn write_due(&mut self, catalog: &Catalog) -> io::Result<()> {
        let mut due = std::mem::take(&mut self.process.pools.due);
        for ((resource, ring), ts, step) in due.drain(..) {
            match step {
                Step::Held(held) => {
                    let track = self.gauge(resource, ring, catalog)?;
                    self.value(track, ts, held)?;
                }
                // One from before the range still spoils the values in it.
                Step::Lost(count) if ts <= *self.range().end() => {
                    let name = &format!("{} calls lost", catalog.resource(resource).name);
                    let args = [
                        Arg::Number("ring", ring.into()),
                        Arg::Number("count", count),
                    ];
                    let ts = ts.max(*self.range().start());
                    (self.packets).mark(self.process.track, ts, Mark::Instant, name, args)?;
                }
                Step::Lost(_) => {}
            }
        }
        self.process.pools.due = due;
        Ok(())
    }
}
