//! The declared resources as the hooks see them, and the order of the calls on each instance.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::config::{Declarations, MAX_RESOURCE_RINGS, MAX_RESOURCES};
use scopestats_model::Kind;
use scopestats_os::memory::Mapping;

/// Each count has a cache line, so threads share one only when they share the instance.
const LINE_WORDS: usize = 8;
const RINGS: usize = MAX_RESOURCE_RINGS as usize;
const WORDS: usize = LINE_WORDS * RINGS * MAX_RESOURCES;

pub struct Instances {
    /// In the order of line 1.
    resources: [OnceLock<(Box<str>, Kind)>; MAX_RESOURCES],
    /// It is valid only for as long as `_mapping` is held. Unused pages cost nothing.
    counts: &'static [AtomicU64; WORDS],
    _mapping: Mapping,
}

impl Instances {
    pub fn new() -> io::Result<Self> {
        // A child that was forked from a signal handler may return into a hook that counts.
        let mapping = Mapping::inherited(8 * WORDS)?;
        let counts = std::ptr::from_ref(mapping.split::<[AtomicU64; WORDS]>().0);
        Ok(Self {
            resources: Default::default(),
            // SAFETY: the pages don't move with the mapping, and the reference never leaves `self`.
            counts: unsafe { &*counts },
            _mapping: mapping,
        })
    }

    pub(super) fn declare(&self, declarations: &Declarations) {
        for (slot, declared) in self.resources.iter().zip(declarations.resources()) {
            slot.get_or_init(|| (declared.name.as_str().into(), declared.kind));
        }
    }

    /// A declared resource's number and kind.
    pub(super) fn find(&self, name: &[u8]) -> Option<(usize, Kind)> {
        let mut declared = self.resources.iter().map_while(OnceLock::get).enumerate();
        declared.find_map(|(number, it)| (it.0.as_bytes() == name).then_some((number, it.1)))
    }

    /// Leaves a hole in the order of each instance that has had a call, where calls went unrecorded.
    /// Returns how many holes that is.
    pub(super) fn skip_a_number(&self) -> u32 {
        let declared = self.resources.iter().map_while(OnceLock::get).count();
        let counts = self.counts.iter().step_by(LINE_WORDS);
        let mut holes = 0;
        for count in counts.take(declared * RINGS) {
            if count.load(Relaxed) > 0 {
                count.fetch_add(1, Relaxed);
                holes += 1;
            }
        }
        holes
    }

    /// Takes the instance's next number. The host's own lock orders these as it orders its calls.
    #[inline(always)]
    pub(super) fn next(&self, resource: usize, ring: u8) -> u64 {
        self.counts[(resource * RINGS + usize::from(ring)) * LINE_WORDS].fetch_add(1, Relaxed)
    }
}
