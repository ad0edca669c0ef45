//! Parses a stream on several threads, and gives the batches back in order, in flat memory.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

use parking_lot::Mutex;

use super::batch::{Batch, EarlyEnd};
use super::chunks::{Chunk, Chunks};
use super::{fast, general};
use crate::compact;
use scopestats_compact::Decoder;
use scopestats_os as os;

/// Past this, the one thread that takes the batches is the limit.
const MAX_THREADS: usize = 8;

/// How many batches may wait. They must outlast a time slice, in which the taker may not run.
const MAX_AHEAD: usize = 32;

struct Source {
    chunks: Chunks,
    /// Takes a promise of each chunk's batch, in the stream's order. `None` after the last.
    promises: Option<SyncSender<Receiver<Batch>>>,
}

/// A chunk, where it lies, and where its batch must be sent.
type Claim = (Result<Chunk, EarlyEnd>, Range<u64>, SyncSender<Batch>);

impl Source {
    /// Reads the next chunk.
    fn claim(&mut self, bytes: &mut Vec<u8>) -> Option<Claim> {
        let (promises, start) = (self.promises.take()?, self.chunks.offset());
        let chunk = self.chunks.next(bytes).transpose()?;
        let (sender, promise) = sync_channel(1);
        promises.send(promise).ok()?;
        self.promises = chunk.is_ok().then_some(promises);
        Some((chunk, start..self.chunks.offset(), sender))
    }
}

pub struct Batches {
    promises: Receiver<Receiver<Batch>>,
    spare: Arc<Mutex<Vec<Batch>>>,
}

impl Batches {
    pub fn start(stream: Box<dyn Read + Send>) -> io::Result<Self> {
        Self::of(Chunks::new(stream))
    }

    /// The threads are not joined, since one may be blocked on a pipe when reading is given up.
    pub fn of(chunks: Chunks) -> io::Result<Self> {
        let threads = thread::available_parallelism()
            .map_or(1, usize::from)
            .min(MAX_THREADS);
        let (sender, promises) = sync_channel(MAX_AHEAD);
        let source = Source {
            chunks,
            promises: Some(sender),
        };
        let source = Arc::new(Mutex::new(source));
        let spare = Arc::new(Mutex::new(Vec::new()));
        for _ in 0..threads {
            let (source, spare) = (source.clone(), spare.clone());
            os::thread::spawn_worker("scopestats-read", |builder| {
                builder.spawn(move || parse_chunks(&source, &spare))
            })?;
        }
        Ok(Self { promises, spare })
    }

    pub fn next(&self) -> Option<Batch> {
        Some(
            self.promises
                .recv()
                .ok()?
                .recv()
                .expect("a parser thread panicked"),
        )
    }

    pub fn recycle(&self, batch: Batch) {
        self.spare.lock().push(batch);
    }
}

fn parse_chunks(source: &Mutex<Source>, spare: &Mutex<Vec<Batch>>) {
    os::scheduling::take_normal_priority();
    let (mut bytes, mut decoder) = (Vec::new(), Decoder::default());
    loop {
        let Some((chunk, place, sender)) = source.lock().claim(&mut bytes) else {
            return;
        };
        let mut batch = spare.lock().pop().unwrap_or_default();
        batch.clear();
        match chunk {
            Ok(Chunk::Lines) => parse(&bytes, &mut batch),
            Ok(Chunk::Blocks) => compact::parse(&bytes, &mut decoder, &mut batch),
            Ok(Chunk::Damaged(fault)) => compact::note_damage(fault, &mut batch),
            Err(early_end) => batch.early_end = Some(early_end),
        }
        batch.bytes = place;
        if sender.send(batch).is_err() {
            return;
        }
    }
}

/// Replaces the contents of `batch` with those of `text`, which is whole lines.
pub fn parse(text: &[u8], batch: &mut Batch) {
    batch.clear();
    let mut parser = fast::Parser::new(text);
    let mut start = 0;
    while start < text.len() {
        start = parser.line(start, batch).unwrap_or_else(|| {
            let length = memchr::memchr(b'\n', &text[start..]).unwrap_or(text.len() - start);
            general::line(&text[start..start + length], batch);
            start + length + 1
        });
        batch.lines += 1;
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// An empty stream that sends the status of the thread that reads it.
    struct Spy(SyncSender<String>);

    impl Read for Spy {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            let _ = (self.0).try_send(fs::read_to_string("/proc/thread-self/status")?);
            Ok(0)
        }
    }

    #[test]
    fn the_threads_take_none_of_the_hosts_signals() {
        let (sender, status) = sync_channel(1);
        let _batches = Batches::start(Box::new(Spy(sender))).unwrap();
        assert!(!status.recv().unwrap().contains("SigBlk:\t0000000000000000"));
    }
}
