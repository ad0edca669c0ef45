//! Reads pool records into a run's pools.

use std::mem;

use super::Window;
use crate::timeline::pools::{Change, Mark, MarkKind, NetChanges, Paths};
use crate::timeline::{Group, Plot, Pool, Pools, Track};
use scopestats_analysis::grown;
use scopestats_analysis::ledger::{self, Call, CertainLedger, Misuse};
use scopestats_model::{Catalog, Kind, Phase, PoolOp, Record, Run, SiteId, SortRows, present};
use scopestats_text::pool_notes::instance;

/// Beyond so many, a new path is cut down to its innermost site.
const MAX_PATHS: usize = 100_000;
/// A larger block counts as this large, since a script's sums must be exact.
const LARGEST_SIZE: u64 = 1 << 48;

/// What one call did to one instance.
#[derive(Clone, Copy)]
pub struct Step {
    /// The instance's place among the pools.
    pub pool: usize,
    pub time: u64,
    pub effect: Effect,
}

/// How far one instance has been read.
#[derive(Clone, Default)]
struct Progress {
    /// The latest time so far. A call may have read the clock before an earlier call did.
    now: u64,
    held: NetChanges,
    /// Whether the calls so far have all come before the window, and the mark of those lost there.
    is_early: bool,
    lost_early: Option<Mark>,
}

impl Progress {
    /// The window starts with what earlier calls have left.
    fn enter(&mut self, window: &Window, pool: &mut Pool) {
        if mem::take(&mut self.is_early) {
            pool.push(*window.0.start(), self.held.sums());
            pool.marks.extend(self.lost_early);
        }
    }
}

/// All that comes after the ledger.
#[derive(Clone)]
pub struct Played {
    window: Window,
    pub pools: Pools,
    /// By instance.
    progress: Vec<Progress>,
    /// The steps that an index has yet to take, if there is one.
    pub unindexed: Option<Vec<Step>>,
}

impl Played {
    /// `index` is the instance's place among the pools, once a call has been played.
    fn play(
        &mut self,
        index: &mut Option<usize>,
        call: &Call<u32>,
        change: ledger::Change<'_, u32>,
    ) {
        // Lost calls may have come right after the last that is known.
        let is_at_call = index.is_none() || !matches!(change, ledger::Change::Lost(_));
        let pool = *index.get_or_insert(self.progress.len());
        let now = grown(&mut self.progress, pool).now;
        let step = Step {
            pool,
            time: if is_at_call { now.max(call.ts) } else { now },
            effect: effect_of(call, change),
        };
        if let Some(steps) = &mut self.unindexed {
            steps.push(step);
        }
        self.take(step);
    }

    /// An instance's steps must come in order.
    pub fn take(&mut self, Step { pool, time, effect }: Step) {
        let (window, progress) = (&self.window, &mut self.progress[pool]);
        let pool = grown(&mut self.pools.instances, pool);
        progress.now = progress.now.max(time);
        if time < *window.0.start() {
            progress.is_early = true;
        } else {
            progress.enter(window, pool);
        }
        let is_drawn = window.holds(time);
        match effect {
            Effect::Change(change) => {
                progress.held.add(change);
                if is_drawn {
                    pool.push(time, [change]);
                }
            }
            Effect::Mark(mark) => {
                let is_loss = mark.kind == MarkKind::Lost;
                let forgotten = is_loss.then(|| mem::take(&mut progress.held));
                if is_drawn {
                    let moment = pool.moments.len() as u32;
                    pool.marks.push(Mark { moment, ..mark });
                    let undone = forgotten
                        .iter()
                        .flat_map(NetChanges::sums)
                        .map(Change::undone);
                    pool.push(time, undone);
                } else if is_loss {
                    let first = progress.lost_early.get_or_insert(Mark { count: 0, ..mark });
                    first.count = first.count.saturating_add(mark.count);
                }
            }
        }
    }
}

pub struct PoolTracks {
    /// A block's holder is the index of its path.
    ledger: CertainLedger<u32, Option<usize>>,
    pub played: Played,
    /// The latest path from its outermost scope on, each step with its index.
    recent: Vec<(SiteId, u32)>,
    has_gaps: bool,
    are_paths_cut: bool,
}

impl PoolTracks {
    pub fn new(window: Window) -> Self {
        Self {
            ledger: CertainLedger::default(),
            played: Played {
                window,
                pools: Pools::default(),
                progress: Vec::new(),
                unindexed: None,
            },
            recent: Vec::new(),
            has_gaps: false,
            are_paths_cut: false,
        }
    }

    /// Takes a pool record or a `dropped` one, and the sites of its path.
    pub fn record(&mut self, record: &Record, path: impl Iterator<Item = SiteId>) {
        self.has_gaps |= record.phase == Phase::Dropped;
        let holder = match record.phase {
            Phase::Pool(PoolOp::Alloc | PoolOp::Resize) => self.path(path, record.site),
            _ => 0,
        };
        (self.ledger).add(record, holder, |index, call, change| {
            self.played.play(index, call, change)
        });
    }

    /// For a run that goes on, once all that it has written has been read.
    pub fn skip_overdue(&mut self, run: &Run) {
        if self.may_lack_calls(run) || run.was_off() {
            (self.ledger).skip_overdue(|index, call, change| self.played.play(index, call, change));
        }
    }

    /// No more records will come.
    pub fn flush(&mut self) {
        (self.ledger).flush(|index, call, change| self.played.play(index, call, change));
    }

    fn may_lack_calls(&self, run: &Run) -> bool {
        self.has_gaps || run.is_selection() || run.number("dropped").is_some_and(|it| it > 0)
    }

    /// What has been played so far. It can take no more records.
    pub fn snapshot(&self) -> Self {
        self.with(self.played.clone())
    }

    /// The same instances and paths, ready to take their steps again.
    pub fn emptied(&self, window: Window) -> Self {
        let Played {
            pools, progress, ..
        } = &self.played;
        let named = |it: &Pool| Pool {
            resource: it.resource,
            ring: it.ring,
            ..Pool::default()
        };
        let at_end = |it: &Progress| Progress {
            now: it.now,
            ..Progress::default()
        };
        self.with(Played {
            window,
            pools: Pools {
                paths: pools.paths.clone(),
                instances: pools.instances.iter().map(named).collect(),
            },
            progress: progress.iter().map(at_end).collect(),
            unindexed: None,
        })
    }

    fn with(&self, mut played: Played) -> Self {
        name_instances(&self.ledger, &mut played.pools.instances);
        Self {
            ledger: CertainLedger::default(),
            played,
            recent: Vec::new(),
            ..*self
        }
    }

    fn path(&mut self, sites: impl Iterator<Item = SiteId>, holder: SiteId) -> u32 {
        let (paths, mut path) = (&mut self.played.pools.paths, None);
        for (depth, site) in sites.enumerate() {
            if self.recent.get(depth).is_none_or(|it| it.0 != site) {
                self.recent.truncate(depth);
                let Some(index) = index_of(paths, (path, site)) else {
                    self.are_paths_cut = true;
                    return paths.insert_full((None, holder)).0 as u32;
                };
                self.recent.push((site, index));
            }
            path = Some(self.recent[depth].1);
        }
        path.expect("a path ends in its holder")
    }

    /// Gives the group its pools, and a track for each. It must have been flushed.
    pub fn finish(self, group: &mut Group, run: &Run, catalog: &Catalog) {
        let may_lack_calls = self.may_lack_calls(run);
        let Played {
            window,
            mut pools,
            progress,
            ..
        } = self.played;
        let played = &mut pools.instances;
        name_instances(&self.ledger, played);
        for (pool, mut progress) in played.iter_mut().zip(progress) {
            progress.enter(&window, pool);
            let declared = catalog.resource(pool.resource);
            pool.capacity = run.capacity(&declared.name, pool.ring);
            pool.reserved = run.reserved(&declared.name);
            pool.has_blocks = declared.kind == Kind::Pool || !pool.changes.is_empty();
            pool.bands = pool.largest_holders(&pools.paths);
            // Nothing shows whether calls were lost after the last one.
            if may_lack_calls && progress.now <= *window.0.end() {
                mark_unknown_end(pool);
            }
        }
        played.retain(|it| !it.moments.is_empty() && (it.has_blocks || !it.marks.is_empty()));
        played.sort_rows_by_key(|it| (it.resource, it.ring));
        for (index, pool) in played.iter().enumerate() {
            let mut name = instance(&catalog.resource(pool.resource).name, pool.ring);
            if !pool.has_blocks {
                name = format!("Requests to {name}");
            }
            group.tracks.push(Track::new(name, Plot::Pool(index)));
        }
        if self.are_paths_cut {
            let note = "There are too many paths of scopes, so some blocks show only the site that holds them.";
            group.notes.push(note.to_owned());
        }
        group.pools = pools;
    }
}

fn name_instances(ledger: &CertainLedger<u32, Option<usize>>, pools: &mut [Pool]) {
    for (id, &index) in ledger.states() {
        if let Some(index) = index {
            (pools[index].resource, pools[index].ring) = id;
        }
    }
}

/// `None` if the path is new, and there is no room for it.
fn index_of(paths: &mut Paths, path: (Option<u32>, SiteId)) -> Option<u32> {
    let index = match paths.len() < MAX_PATHS {
        true => paths.insert_full(path).0,
        false => paths.get_index_of(&path)?,
    };
    Some(index as u32)
}

fn mark_unknown_end(pool: &mut Pool) {
    let is_known = pool.marks_of(MarkKind::Lost).next().is_some();
    if let Some(last) = pool.moments.last().filter(|_| pool.has_blocks && !is_known) {
        pool.marks.push(Mark {
            kind: MarkKind::Lost,
            moment: pool.moments.len() as u32,
            site: 0,
            tid: 0,
            size: 0,
            waited_ns: 0,
            count: 0,
        });
        pool.push(last.time, []);
    }
}

#[derive(Clone, Copy)]
pub enum Effect {
    Change(Change),
    Mark(Mark),
}

fn effect_of(call: &Call<u32>, change: ledger::Change<'_, u32>) -> Effect {
    let size = |block: &ledger::Block<u32>| block.size.min(LARGEST_SIZE) as i64;
    let changed = |path, size, blocks| Effect::Change(Change { path, size, blocks });
    let (kind, count) = match change {
        ledger::Change::Allocated(block) => return changed(block.holder, size(block), 1),
        ledger::Change::Freed(block) => return changed(block.holder, -size(block), -1),
        ledger::Change::Resized { old, new } => {
            return changed(new.holder, size(new) - size(old), 0);
        }
        ledger::Change::Failed => (MarkKind::Failed, 1),
        ledger::Change::Waited => (MarkKind::Waited, 1),
        ledger::Change::Misused(Misuse::DoubleFree) => (MarkKind::DoubleFree, 1),
        ledger::Change::Misused(Misuse::UnknownFree) => (MarkKind::UnknownFree, 1),
        ledger::Change::Misused(Misuse::IdInUse) => (MarkKind::IdInUse, 1),
        ledger::Change::Lost(count) => (MarkKind::Lost, count),
    };
    let waited_ns = present(call.waited_ns).filter(|_| kind == MarkKind::Waited);
    Effect::Mark(Mark {
        kind,
        moment: 0,
        site: call.site,
        tid: call.tid,
        size: call.size,
        waited_ns: waited_ns.unwrap_or(0),
        count,
    })
}
