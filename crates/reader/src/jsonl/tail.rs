//! Reads a trace while its process writes it, and each byte only once.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::mem;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::batch::OtherLine;
use super::chunks::Chunks;
use super::pipeline::Batches;
use super::runs::{Paused, Runs};
use crate::error::{Error, MAX_LINE_BYTES, Problem};
use crate::extent::{Bytes, Extent, Text};
use crate::first_line::{self, check_version};
use crate::input::{Input, parts};
use crate::visitor::Visitor;
use scopestats_model::{Catalog, PartHeader, Run, Writer, parts_beside};

/// How far a call has got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reached {
    /// All that was whole. A torn line or block waits for its rest.
    End,
    Deadline,
    /// What it was reading has been cut or removed, so only a new [`Tail`] can go on.
    Gap,
}

/// The file that is being read.
struct Place {
    text: Text,
    /// Of the first byte that has not been taken.
    offset: u64,
    /// The number of a capped run's part.
    part: Option<u64>,
}

pub struct Tail {
    input: Input,
    paused: Paused,
    /// `None` while a capped run has no part.
    place: Option<Place>,
}

impl Tail {
    /// It has read only line 1. The input must be a file.
    pub fn new(input: Input) -> Result<Self, Error> {
        let name = input.name.clone();
        let failed = |problem: Problem| problem.of(&name);
        let meta = input.meta().ok_or_else(|| failed(Problem::NoFirstLine))?;
        check_version(&meta).map_err(failed)?;
        let place = match meta.is_capped() && meta.flag("complete") != Some(true) {
            true => None,
            false => Some(Place::after_first_line(&input).map_err(failed)?),
        };
        let mut run = input.new_run();
        run.meta = Some(meta);
        Ok(Self {
            paused: Paused::after_first_line(run),
            input,
            place,
        })
    }

    pub fn input(&self) -> &Input {
        &self.input
    }

    /// With line 1 as it was at the latest call.
    pub fn run(&self) -> &Run {
        &self.paused.run
    }

    pub fn set_writer(&mut self, writer: Writer) {
        (self.input.writer, self.paused.run.writer) = (writer, writer);
    }

    /// Reads line 1 again, which the process rewrites in place. Returns whether it has changed.
    pub fn read_first_line(&mut self) -> bool {
        let known = &mut self.paused.run.meta;
        let process = known.as_ref().map(|it| it.process());
        // By now the name may be another run's.
        let meta = (self.input.meta()).filter(|it| Some(it.process()) == process);
        let has_changed = meta.is_some() && meta != *known;
        if has_changed {
            *known = meta;
        }
        has_changed
    }

    /// Gives `visitor` the extents and the records that are new, and tells it of no run.
    pub fn read_new(
        &mut self,
        catalog: &mut Catalog,
        visitor: &mut impl Visitor,
        deadline: Instant,
    ) -> Result<Reached, Error> {
        let name = self.input.name.clone();
        let failed = |problem: Problem| problem.of(&name);
        self.paused.declare(catalog).map_err(failed)?;
        loop {
            // First, since a part is whole only once the next one exists.
            let next = self.next_part();
            let reached = match self.read_place(catalog, visitor, deadline) {
                Err(Error::Input {
                    problem: Problem::Io(error),
                    ..
                }) if error.kind() == io::ErrorKind::NotFound => Reached::Gap,
                reached => reached?,
            };
            match next.filter(|_| reached == Reached::End) {
                Some(next) => self.place = Some(next),
                None => return Ok(reached),
            }
        }
    }

    fn next_part(&self) -> Option<Place> {
        let trace = self.input.path()?;
        match &self.place {
            Some(place) => Place::in_part(trace, place.part? + 1, false),
            None => (parts::numbers(trace).into_iter())
                .find_map(|number| Place::in_part(trace, number, true)),
        }
    }

    fn read_place(
        &mut self,
        catalog: &mut Catalog,
        visitor: &mut impl Visitor,
        deadline: Instant,
    ) -> Result<Reached, Error> {
        let Some(place) = &mut self.place else {
            return Ok(Reached::End);
        };
        let failed = |error| Problem::Io(error).of(&self.input.name);
        let file = place.text.open().map_err(failed)?;
        let bytes = place.offset..file.metadata().map_err(failed)?.len();
        if bytes.is_empty() {
            let is_cut = bytes.end < bytes.start;
            return Ok(if is_cut { Reached::Gap } else { Reached::End });
        }
        let (start, text) = (bytes.start, Text::Held(file));
        let chunks = Chunks::of_growing(Box::new(Bytes::of(vec![Extent { text, bytes }])));
        let batches = Batches::of(chunks).map_err(failed)?;
        let mut runs = Runs::resume(&self.input, catalog, visitor, mem::take(&mut self.paused));
        let mut reached = Ok(Reached::End);
        while let (Ok(Reached::End), Some(mut batch)) = (&reached, batches.next()) {
            let (text, bytes) = (place.text.clone(), place.offset..start + batch.bytes.end);
            place.offset = bytes.end;
            runs.start_extent(&Extent { text, bytes });
            (batch.other_lines).retain(|(_, line)| !matches!(line, OtherLine::Meta(_)));
            reached = (runs.take(&mut batch)).map(|()| match Instant::now() < deadline {
                true => Reached::End,
                false => Reached::Deadline,
            });
            batches.recycle(batch);
        }
        self.paused = runs.pause();
        reached
    }
}

impl Place {
    fn after_first_line(input: &Input) -> Result<Self, Problem> {
        let text = input.text()?;
        let bytes = 0..MAX_LINE_BYTES as u64;
        let extent = Extent { text, bytes };
        let (mut line, text) = (Vec::new(), extent.text.clone());
        BufReader::new(Bytes::of(vec![extent])).read_until(b'\n', &mut line)?;
        // Its length never changes, even where its text is torn.
        if !line.ends_with(b"\n") || !line.starts_with(first_line::META_START) {
            return Err(Problem::NoFirstLine);
        }
        Ok(Self {
            text,
            offset: line.len() as u64,
            part: None,
        })
    }

    /// `None` until the part has all of its start. Only the first needs the scopes that were open.
    fn in_part(trace: &Path, number: u64, is_first: bool) -> Option<Self> {
        let path: Arc<Path> = parts_beside(trace).join(number.to_string()).into();
        let mut part = BufReader::new(File::open(&path).ok()?);
        let (header, line_bytes) = PartHeader::read(&mut part)?;
        let restated = io::copy(&mut part.take(header.open_bytes), &mut io::sink()).ok()?;
        (restated == header.open_bytes).then(|| Self {
            text: Text::Part(path),
            offset: line_bytes + if is_first { 0 } else { restated },
            part: Some(number),
        })
    }
}
