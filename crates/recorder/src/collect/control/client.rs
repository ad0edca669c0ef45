//! The asking side of a request.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::time::{Duration, Instant};

use super::{MAX_REQUEST_BYTES, Request, request_file};
use crate::collect::folder::paths::rings_beside;
use crate::collect::metadata::RunInfo;
use crate::config::Filter;
use crate::ring::{FILE_MAGIC, HEADER_BYTES, Header, RingFile, VERSION};
use scopestats_os::{self as os, memory::Mapping};

const POLL: Duration = Duration::from_millis(2);
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
    #[error("its process has ended")]
    Ended,
    #[error("its process has not answered for {} s; it may be stopped, or waiting for its disk", TIMEOUT.as_secs())]
    Silent,
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Request {
    /// Refuses at once what any run would.
    pub fn filter(text: &str) -> Result<Self, String> {
        Filter::parse(text).map_err(|why| format!("the filter {why}"))?;
        Ok(Self::Filter(text.into()))
    }
}

/// The run of a living process of this user, on this machine.
pub struct LiveRun {
    rings: PathBuf,
    header: Mapping,
}

impl LiveRun {
    pub fn open(trace: &Path) -> Result<Self, Unanswered> {
        let refuse = |why: String| Err(Unanswered::Refused(why));
        let rings = match fs::canonicalize(rings_beside(trace)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Err(Unanswered::Ended),
            rings => rings?,
        };
        let status = fs::metadata(&rings)?;
        if status.uid() != os::process::user_id() {
            return refuse(format!(
                "it belongs to user {}, and answers no other",
                status.uid()
            ));
        }
        if status.len() < HEADER_BYTES as u64 {
            return refuse("its ring file is cut short, or its run has not started yet".into());
        }
        let header = Mapping::of_file(&os::file::open_regular(&rings, true)?, 0, HEADER_BYTES)?;
        let run = Self { rings, header };
        let header = run.header();
        if header.magic.load(Acquire) != FILE_MAGIC || header.version.load(Acquire) != VERSION {
            return refuse("it was started by another version of the library".into());
        }
        match header.info.read::<RunInfo>() {
            Some(info) if info.host != RunInfo::this_host() && !run.is_alive() => refuse(format!(
                "it is on the host {:?}, and can be reached only there",
                info.host
            )),
            _ if !run.is_alive() => Err(Unanswered::Ended),
            _ => Ok(run),
        }
    }

    fn header(&self) -> &Header {
        self.header.split().0
    }

    fn is_alive(&self) -> bool {
        RingFile::is_in_use(&self.rings).unwrap_or(false)
    }

    /// Returns once the request has taken effect, with the answer's body.
    pub fn ask(&self, request: &Request) -> Result<impl Read + use<>, Unanswered> {
        let line = serde_json::to_string(request).map_err(io::Error::from)? + "\n";
        if line.len() > MAX_REQUEST_BYTES {
            let why = format!("the request is longer than {} KiB", MAX_REQUEST_BYTES >> 10);
            return Err(Unanswered::Refused(why));
        }
        let ticket = u64::from(std::process::id()) << 32 | u64::from(os::clock::unix_ns() as u32);
        let path = request_file(&self.rings, ticket);
        let mut options = OpenOptions::new();
        let mut file = options
            .read(true)
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&path)?;
        let asked =
            (file.write_all(line.as_bytes()).map_err(Into::into)).and_then(|()| self.post(ticket));
        let _ = fs::remove_file(&path);
        asked.and_then(|()| read_answer(file, line.len(), &path))
    }

    /// Waits for its turn, and then for the ticket to be cleared.
    fn post(&self, ticket: u64) -> Result<(), Unanswered> {
        let word = &self.header().request;
        let replace = |old, new| word.compare_exchange(old, new, SeqCst, SeqCst).is_ok();
        self.wait_until(|| replace(0, ticket))?;
        (self.wait_until(|| word.load(SeqCst) != ticket)).inspect_err(|_| _ = replace(ticket, 0))
    }

    fn wait_until(&self, is_done: impl Fn() -> bool) -> Result<(), Unanswered> {
        let began = Instant::now();
        loop {
            // First, since the process may answer and then end.
            let is_alive = self.is_alive();
            match is_done() {
                true => return Ok(()),
                false if !is_alive => return Err(Unanswered::Ended),
                false if began.elapsed() > TIMEOUT => return Err(Unanswered::Silent),
                false => std::thread::sleep(POLL),
            }
        }
    }
}

fn read_answer(mut file: File, start: usize, path: &Path) -> Result<BufReader<File>, Unanswered> {
    file.seek(SeekFrom::Start(start as u64))?;
    let (mut answer, mut first) = (BufReader::new(file), String::new());
    answer.read_line(&mut first)?;
    match serde_json::from_str(&first) {
        Ok(None) => Ok(answer),
        Ok(Some(why)) => Err(Unanswered::Refused(why)),
        Err(_) => Err(Unanswered::Refused(format!(
            "its process could not answer in {path:?}; the disk may be full, or the process may \
             have changed its user or its root folder"
        ))),
    }
}
