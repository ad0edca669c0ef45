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

pub struct Instances {
    /// In the order of line 1.
    resources: [OnceLock<(Box<str>, Kind)>; MAX_RESOURCES],
    /// Unused pages cost nothing.
    counts: Mapping,
}

impl Instances {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            resources: Default::default(),
            // A child that was forked from a signal handler may return into a hook that counts.
            counts: Mapping::inherited(8 * LINE_WORDS * RINGS * MAX_RESOURCES)?,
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

    /// Takes the instance's next number. The host's own lock orders these as it orders its calls.
    #[inline]
    pub(super) fn next(&self, resource: usize, ring: u8) -> u64 {
        let (_, counts) = self.counts.split::<AtomicU64>();
        counts[(resource * RINGS + usize::from(ring)) * LINE_WORDS].fetch_add(1, Relaxed)
    }
}
