//! Spans, which get their rows only once all of them are known.

use std::io;

use foldhash::HashMap;

use super::Window;
use super::activity::Activity;
use crate::timeline::curves::stretch;
use crate::timeline::{
    Detail, Ending, LaneSet, Plot, Role, Row, Slice, Track, Trees, Values, packing,
};
use scopestats_analysis::{LAST_LISTED_TID, LanePacker, SpanPairs, SpanRecord, grown};
use scopestats_model::{ABSENT, Record};

/// Room is given back each time that so many slices have moved to their rows.
const SHRINK_EVERY: usize = 1 << 14;

/// Slices that may overlap, each with its parent's id or 0.
#[derive(Clone, Default)]
pub struct Unpacked(Vec<(Slice, u64)>);

impl Unpacked {
    pub fn push(&mut self, slice: Slice, parent_id: u64) {
        self.0.push((slice, parent_id));
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn slices(&mut self) -> impl Iterator<Item = &mut Slice> {
        self.0.iter_mut().map(|(slice, _)| slice)
    }

    /// Joins those that start in one stretch, if they are all shorter than it or end in one too.
    /// Returns how many are left.
    pub fn merge(&mut self, width: u64) -> usize {
        let key = |(slice, _): &(Slice, u64)| {
            let end = (slice.longest >= width).then(|| stretch(slice.end, width));
            (stretch(slice.start, width), end)
        };
        self.0.sort_by_key(key);
        self.0.dedup_by(|next, block| {
            let joins = key(next) == key(block);
            if joins {
                block.0.absorb(&next.0);
                // A block is in no tree.
                (block.0.id, block.1) = (ABSENT, 0);
            }
            joins
        });
        self.size()
    }

    /// `width` is that of the latest merge, or 0.
    pub fn pack(mut self, name: &str, width: u64) -> Option<Track> {
        if width > 0 {
            self.merge(width);
        }
        self.0.sort_by_key(|(slice, _)| (slice.start, slice.end));
        if self.0.iter().all(|(_, parent_id)| *parent_id == 0) {
            return self.pack_flat(name);
        }
        let parents = self.parents();
        let roots = packing::roots(&parents);
        let known = |&(_, id): &(Slice, u64)| if id == 0 { ABSENT } else { id };
        let parent_ids = self.0.iter().map(known).collect();
        let member = |((slice, _), detail)| (Slice { detail, ..slice }, detail);
        let members: Vec<_> = self.0.into_iter().zip(0..).map(member).collect();
        let set = LaneSet {
            rows: packing::pack(&members, &roots),
            details: vec![Detail {
                name: "parent".to_owned(),
                values: Values::Ids(parent_ids),
            }],
            trees: Some(Trees {
                nodes: (0..members.len() as u32).collect(),
                parents,
                roots,
            }),
            ..LaneSet::default()
        };
        Some(Track::new(name, Plot::Lanes(set)))
    }

    /// Without trees each slice takes the lowest free lane, and can move there without being copied
    /// as a node first. They must be in order of time.
    fn pack_flat(mut self, name: &str) -> Option<Track> {
        let (mut lanes, mut rows) = (LanePacker::default(), Vec::<Vec<Slice>>::new());
        self.0.reverse();
        while let Some((slice, _)) = self.0.pop() {
            grown(&mut rows, lanes.place(slice.start, slice.end)).push(slice);
            if self.0.len().is_multiple_of(SHRINK_EVERY) {
                self.0.shrink_to_fit();
            }
        }
        let role = Role::Lane;
        let set = LaneSet {
            rows: (rows.into_iter().map(|slices| Row { role, slices })).collect(),
            ..LaneSet::default()
        };
        (!set.rows.is_empty()).then(|| Track::new(name, Plot::Lanes(set)))
    }

    /// Each span is a node, and so is each missing parent. Where an id is reused, the parent is its
    /// latest holder so far, or else its first.
    fn parents(&self) -> Vec<Option<u32>> {
        let mut parents = vec![None; self.size()];
        let spans = || (0..self.size() as u32).zip(&self.0);
        let mut holders: HashMap<_, _> = spans().rev().map(|(node, it)| (it.0.id, node)).collect();
        for (node, &(slice, parent_id)) in spans() {
            if parent_id != 0 {
                let parent = *holders.entry(parent_id).or_insert_with(|| {
                    parents.push(None);
                    parents.len() as u32 - 1
                });
                parents[node as usize] = Some(parent);
            }
            holders.insert(slice.id, node);
        }
        parents
    }
}

#[derive(Clone)]
pub struct Spans {
    window: Window,
    pairs: SpanPairs,
    pub unpacked: Unpacked,
    activity: Activity,
    /// By id, whether a span came to the thread from another, or left it for one.
    hands_over: Vec<bool>,
}

impl Spans {
    pub fn new(window: Window, activity: Activity) -> Self {
        Self {
            activity,
            window,
            pairs: SpanPairs::default(),
            unpacked: Unpacked::default(),
            hands_over: Vec::new(),
        }
    }

    /// Returns the begin and the end of the span that it completes.
    pub fn record(&mut self, record: &Record) -> io::Result<Option<(SpanRecord, SpanRecord)>> {
        let pair = self.pairs.pair(record);
        if let Some((begin, end)) = pair {
            self.add(begin, end, Ending::Whole)?;
        }
        Ok(pair)
    }

    /// The spans that have not ended, and nothing else.
    pub fn emptied(&self, window: Window) -> Self {
        Self {
            pairs: self.pairs.clone(),
            ..Self::new(window.clone(), Activity::new(window))
        }
    }

    pub fn add(&mut self, begin: SpanRecord, end: SpanRecord, ending: Ending) -> io::Result<()> {
        let mut slice = Slice {
            ending,
            id: begin.id,
            ..Slice::new(begin.ts, end.ts, begin.site)
        };
        if self.window.meets(slice.start, slice.end) {
            let threads = [begin.thread, end.thread];
            let is_listed = |&tid: &u16| (1..=LAST_LISTED_TID).contains(&tid.into());
            if begin.thread != end.thread && threads.iter().all(is_listed) {
                slice.threads = threads;
                for tid in threads {
                    *grown(&mut self.hands_over, tid.into()) = true;
                }
            }
            self.unpacked.push(slice, begin.parent_id);
        }
        self.activity.add(&slice, true)
    }

    /// The threads between which spans passed.
    pub fn threads(&self) -> impl Iterator<Item = u64> {
        (0..)
            .zip(&self.hands_over)
            .filter_map(|(tid, has)| has.then_some(tid))
    }

    /// What is still open lasts until `end`. `width` is that of the latest merge, or 0.
    pub fn finish(mut self, end: u64, width: u64) -> io::Result<(Option<Track>, Activity)> {
        let mut open: Vec<_> = self.pairs.open().collect();
        open.sort_by_key(|it| (it.ts, it.id));
        for begin in open {
            let mut cut = begin;
            cut.ts = end;
            self.add(begin, cut, Ending::Open)?;
        }
        Ok((self.unpacked.pack("Spans", width), self.activity))
    }
}
