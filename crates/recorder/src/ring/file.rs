//! Creating, growing and reopening the ring file.

use std::path::Path;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{fs, io};

use super::buffer::{RingBuffer, Segment, Side};
use super::layout::*;
use super::trigger_calls::TriggerCalls;
use super::wakeups::Wakeups;
use scopestats_os::file::{self, HeldFile};
use scopestats_os::memory::Mapping;

mod reopen;

pub const MAX_BUFFERS: usize = 8192;
const MAX_CHUNKS: usize = 4096;

/// Segments stay mapped for as long as this lives. Growing it calls no allocator.
pub struct RingFile {
    file: HeldFile,
    header: Mapping,
    buffers: Segments,
    chunks: Segments,
    history: Segments,
    growing: Mutex<()>,
    /// The error number that first kept a segment out of the file.
    growth_error: AtomicI32,
    /// Not in the file: they mean nothing once the process is gone.
    pub wakeups: Wakeups,
    pub trigger_calls: TriggerCalls,
}

struct Segments {
    slots: Box<[OnceLock<Segment>]>,
    count: AtomicUsize,
}

impl Segments {
    fn new(limit: usize) -> Self {
        Self {
            slots: (0..limit).map(|_| OnceLock::new()).collect(),
            count: AtomicUsize::new(0),
        }
    }

    fn get(&self, index: usize) -> Option<&Segment> {
        self.slots.get(index)?.get()
    }

    fn insert(&self, index: usize, mapping: Mapping, words: usize) -> Option<()> {
        self.slots
            .get(index)?
            .set(Segment::new(mapping, words))
            .ok()?;
        self.count.fetch_max(index + 1, Release);
        Some(())
    }
}

impl RingFile {
    /// Creates the file, private to this user, and locks it for the life of the process.
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = HeldFile::create(path, 0o600)?;
        let header = Self::map_locked_header(&file).inspect_err(|_| _ = file.remove())?;
        let rings = Self::new(file, header);
        let header = rings.header();
        header.version.store(VERSION, Relaxed);
        header.extent.store(HEADER_BYTES as u64, Relaxed);
        header.magic.store(FILE_MAGIC, Release);
        Ok(rings)
    }

    /// The lock belongs to an opening that only the mapping keeps. So the host can't release it by
    /// closing descriptors, no child inherits it, and death and `exec` both end it.
    fn map_locked_header(file: &HeldFile) -> io::Result<Mapping> {
        file.with(|file| file::reserve(file, 0, HEADER_BYTES))?;
        let opening = file.open_again()?;
        opening.lock()?;
        Mapping::of_file(&opening, 0, HEADER_BYTES)
    }

    /// Whether a living process writes this ring file.
    pub fn is_in_use(path: &Path) -> io::Result<bool> {
        let file = file::open_regular(&fs::canonicalize(path)?, false)?;
        match file.try_lock_shared() {
            Ok(()) => Ok(false),
            Err(fs::TryLockError::WouldBlock) => Ok(true),
            Err(fs::TryLockError::Error(error)) => Err(error),
        }
    }

    /// False if there is no such file, or no thread has had a ring in it.
    pub fn has_segments(path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|file| file.len() > HEADER_BYTES as u64)
    }

    fn new(file: HeldFile, header: Mapping) -> Self {
        Self {
            file,
            header,
            buffers: Segments::new(MAX_BUFFERS),
            chunks: Segments::new(MAX_CHUNKS),
            history: Segments::new(1),
            growing: Mutex::new(()),
            growth_error: AtomicI32::new(0),
            wakeups: Wakeups::default(),
            trigger_calls: TriggerCalls::default(),
        }
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn header(&self) -> &Header {
        self.header.split().0
    }

    fn buffer(&self, index: usize) -> Option<RingBuffer<'_>> {
        self.buffers.get(index).map(RingBuffer::new)
    }

    /// One more than the highest index. A damaged file may lack some below it.
    pub fn buffer_count(&self) -> usize {
        self.buffers.count.load(Acquire)
    }

    pub fn buffers(&self) -> impl Iterator<Item = RingBuffer<'_>> {
        (0..self.buffer_count()).filter_map(|index| self.buffer(index))
    }

    /// `bytes` is a power of two. Returns the buffer's index.
    pub fn add_buffer(&self, bytes: u64) -> Option<usize> {
        self.add(&self.buffers, SegmentKind::Buffer, bytes as usize / 8)
    }

    /// A chunk of the catalog: how many of its words are used, and the words.
    pub(super) fn chunk(&self, index: usize) -> Option<(&AtomicU64, &[AtomicU64])> {
        let (control, words) = self.chunks.get(index)?.mapping.split::<ChunkControl>();
        Some((&control.used_words, words))
    }

    pub(super) fn chunk_count(&self) -> usize {
        self.chunks.count.load(Acquire)
    }

    pub(super) fn add_chunk(&self) -> Option<usize> {
        self.add(&self.chunks, SegmentKind::Catalog, CHUNK_WORDS)
    }

    pub fn history(&self) -> Option<&[AtomicU64]> {
        let segment = self.history.get(0)?;
        (segment.mapping.split::<SegmentLabel>().1).get(..segment.words as usize)
    }

    /// If the file can't grow, plain memory serves: only a crash would lose what is in it.
    fn add(&self, segments: &Segments, kind: SegmentKind, words: usize) -> Option<usize> {
        let _growing = self.growing.lock().unwrap_or_else(PoisonError::into_inner);
        let index = Some(segments.count.load(Relaxed)).filter(|&n| n < segments.slots.len())?;
        let (header, bytes) = (self.header(), kind.bytes(words));
        let offset = header.extent.load(Relaxed);
        let in_file = self.file.with(|file| {
            file::reserve(file, offset, bytes)?;
            Mapping::of_file(file, offset, bytes)
        });
        let (mapping, extent) = match in_file {
            Ok(mapping) => (mapping, offset + bytes as u64),
            Err(error) => {
                // A reservation that fails halfway would keep the last blocks of the host's disk.
                let _ = self.file.with(|file| file.set_len(offset));
                let number = error.raw_os_error().unwrap_or(libc::EIO);
                let _ = self
                    .growth_error
                    .compare_exchange(0, number, Relaxed, Relaxed);
                header.unbacked.fetch_add(1, Relaxed);
                (Mapping::anonymous(bytes).ok()?, offset)
            }
        };
        let (label, _) = mapping.split::<SegmentLabel>();
        label.index.store(index as u64, Relaxed);
        label.words.store(words as u64, Relaxed);
        label.kind.store(kind as u64, Release);
        header.extent.store(extent, Release);
        segments.insert(index, mapping, words).map(|()| index)
    }

    /// Has flight mode write its history. Async-signal-safe.
    pub fn trigger(&self, reason: &[u8]) {
        (self.trigger_calls).add(reason, scopestats_os::clock::monotonic_ns());
        self.wakeups.wake_collector();
    }

    pub fn growth_error(&self) -> Option<io::Error> {
        let number = self.growth_error.load(Relaxed);
        (number != 0).then(|| io::Error::from_raw_os_error(number))
    }

    /// Removes the file and gives back its memory. A thread still inside a hook does no harm.
    pub fn remove(&self) -> io::Result<()> {
        let _growing = self.growing.lock().unwrap_or_else(PoisonError::into_inner);
        self.file.close();
        self.buffers().for_each(RingBuffer::evict);
        if let Some(history) = self.history.get(0) {
            history.mapping.evict_from(0);
        }
        self.file.remove()
    }

    /// For a child that was forked from a signal handler, and may return into a hook.
    pub fn cover_in_child(&self, buffer: Option<usize>) {
        self.header.cover_in_child();
        if let Some(segment) = buffer.and_then(|index| self.buffers.get(index)) {
            segment.mapping.cover_in_child();
        }
    }

    /// For a forked child, in which the mappings are gone and the locks may be taken.
    pub fn close_in_child(&self) {
        self.file.close();
    }
}

/// The memory for flight mode's history, which this keeps mapped.
pub struct HistoryWords {
    words: &'static [AtomicU64],
    _file: Arc<RingFile>,
}

impl HistoryWords {
    /// `None` if there is no memory, or the file has a history already.
    pub fn add(file: &Arc<RingFile>, bytes: u64) -> Option<Self> {
        file.add(&file.history, SegmentKind::History, bytes as usize / 8)?;
        Some(Self {
            // SAFETY: a segment neither moves nor goes while its file lives. This holds the file,
            // and lends the words for no longer than itself.
            words: unsafe { &*Arc::as_ptr(file) }.history()?,
            _file: file.clone(),
        })
    }
}

impl std::ops::Deref for HistoryWords {
    type Target = [AtomicU64];

    #[inline(always)]
    fn deref(&self) -> &[AtomicU64] {
        self.words
    }
}

/// The sole right to one side of a buffer. It keeps the buffer mapped.
pub(super) struct Lease {
    /// It is valid only for as long as `_file` is held, so nothing from it may outlive the lease.
    pub buffer: RingBuffer<'static>,
    _file: Arc<RingFile>,
}

impl Lease {
    /// `None` if there is no such buffer, or another has that side of it.
    pub fn take(file: &Arc<RingFile>, index: usize, side: Side) -> Option<Self> {
        // SAFETY: a segment neither moves nor goes while its file lives, and the lease holds that.
        let buffer = unsafe { &*Arc::as_ptr(file) }.buffer(index)?;
        let was_taken = buffer.segment.is_taken[side as usize].swap(true, Acquire);
        (!was_taken).then(|| Self {
            buffer,
            _file: file.clone(),
        })
    }
}
