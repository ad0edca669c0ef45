//! Records as lines of JSON. All text is escaped once, when its site or resource is first seen.

use std::collections::HashMap;
use std::ops::Range;

use super::decode::{Phase, Record};
use super::text::{Pen, Piece, Text};
use crate::abi::SCOPESTATS_ABSENT;
use crate::config::{Declarations, Location, MAX_GROUPS};
use crate::ring::catalog::{Item, Role};
use crate::ring::{Head, Loss};
use scopestats_model::Site;

/// The lines of one write, and what they add to line 1.
#[derive(Default)]
pub struct Batch {
    pub text: Text,
    /// The lines that count in `total`.
    pub records: u64,
    /// The sum of the `dropped` lines.
    pub lost: u64,
    /// The records that had more values than their group.
    pub excess_values: u64,
    last_sample: LastSample,
}

/// A scope mostly begins with the values that the record before it had, so their text is reused.
#[derive(Default)]
struct LastSample {
    group: usize,
    values: Vec<u64>,
    /// In the batch, with the line's end.
    text: Range<usize>,
}

impl Batch {
    pub fn clear(&mut self) {
        self.text.clear();
        self.last_sample.values.clear();
        (self.records, self.lost, self.excess_values) = (0, 0, 0);
    }
}

impl Pen<'_> {
    #[inline(always)]
    fn field(&mut self, key: &[u8], value: u64) {
        self.put(key);
        self.number(value);
    }

    #[inline(always)]
    fn optional(&mut self, key: &[u8], value: Option<u64>) {
        if let Some(value) = value {
            self.field(key, value);
        }
    }
}

/// How many of these lines count in `total`.
pub fn count_records(lines: &[u8]) -> u64 {
    // Inside a string the quotes would be escaped, so users' text can't match.
    let count = |needle: &[u8]| memchr::memmem::find_iter(lines, needle).count();
    let others = count(br#","phase":"counter""#) + count(br#","phase":"dropped""#);
    count(b"\n").saturating_sub(others) as u64
}

pub struct Encoder {
    /// By id, the start of a line: `{"site":"app.c:12","name":"step"`.
    sites: Vec<Piece<64>>,
    /// For a site that a damaged ring file lacks.
    unknown_site: Piece<64>,
    /// By group, the keys of its values: `,"heap_start":`.
    keys: [Vec<Piece<32>>; MAX_GROUPS],
    /// The first path seen with each basename.
    paths: HashMap<Vec<u8>, Vec<u8>>,
}

impl Encoder {
    pub fn new() -> Self {
        let mut encoder = Self {
            sites: Vec::new(),
            unknown_site: Piece::new(br#"{"site":"<unknown>:0""#),
            keys: Default::default(),
            paths: HashMap::new(),
        };
        encoder.add_site(Head::ROOT.site(), Location::ROOT);
        encoder
    }

    pub fn declare(&mut self, declarations: &Declarations) {
        for (group, keys) in self.keys.iter_mut().enumerate() {
            let names = declarations
                .group(group)
                .flat_map(|resource| resource.keys());
            let piece =
                |name: String| Piece::new(format!(",{}:", quoted(name.as_bytes())).as_bytes());
            *keys = names.map(piece).collect();
        }
    }

    /// Returns the site as its lines will name it.
    pub fn add_site(&mut self, id: u32, location: Location) -> Site {
        let (id, site) = (id as usize, self.site_at(location));
        self.sites
            .resize(self.sites.len().max(id + 1), self.unknown_site.clone());
        self.sites[id] = Piece::new(&line_start(&site));
        site
    }

    fn site_at(&mut self, location: Location) -> Site {
        let text = |bytes: &[u8]| Box::from(String::from_utf8_lossy(bytes));
        let path = without_dots(location.file);
        let first_path = self
            .paths
            .entry(location.basename().into())
            .or_insert_with(|| path.clone());
        Site {
            location: format!("{}:{}", text(location.basename()), location.line).into(),
            name: (!location.name.is_empty()).then(|| text(location.name)),
            file: (*first_path != path).then(|| text(&path)),
        }
    }

    #[inline(always)]
    pub fn record(&self, out: &mut Batch, record: &Record, values: &[u64]) {
        self.line(out, record, values);
        self.count(out, record, values.len());
    }

    /// Adds a record to the batch's text, and not to its counts.
    #[inline(always)]
    pub fn line(&self, out: &mut Batch, record: &Record, values: &[u64]) {
        let head = record.head;
        let site = self
            .sites
            .get(head.site() as usize)
            .unwrap_or(&self.unknown_site);
        let thread = record.thread_name.as_deref().map(quoted);
        out.text.append_after(
            site,
            #[inline(always)]
            |pen| {
                put_phase(pen, record);
                pen.field(br#","ring":"#, head.ring().into());
                pen.field(br#","tid":"#, record.tid);
                if let Some(name) = &thread {
                    pen.put(br#","thread":"#);
                    pen.put(name.as_bytes());
                }
                pen.optional(br#","ts":"#, record.ts);
                if let Phase::End { dur, unwound } = record.phase {
                    pen.optional(br#","dur":"#, dur);
                    if unwound {
                        pen.put(br#","unwound":true"#);
                    }
                }
            },
        );
        self.end_line(out, head.group(), values);
    }

    #[inline(always)]
    fn end_line(&self, out: &mut Batch, group: usize, values: &[u64]) {
        let Batch {
            text,
            last_sample: last,
            ..
        } = out;
        if values.is_empty() {
            return text.append(|pen| pen.put(b"}\n"));
        }
        if last.group == group
            && last.values.len() == values.len()
            && values.iter().eq(&last.values)
        {
            return text.repeat(last.text.clone());
        }
        let start = text.len();
        last.values.resize(values.len(), 0);
        text.append(
            #[inline(always)]
            |pen| {
                for ((key, &value), kept) in
                    self.keys[group].iter().zip(values).zip(&mut last.values)
                {
                    *kept = value;
                    if value != SCOPESTATS_ABSENT {
                        pen.piece(key);
                        pen.number(value);
                    }
                }
                pen.put(b"}\n");
            },
        );
        (last.group, last.text) = (group, start..text.len());
    }

    #[inline(always)]
    pub fn is_excess(&self, head: Head, value_count: usize) -> bool {
        value_count > self.keys[head.group()].len()
    }

    /// Adds a record to the batch's counts, and not to its text.
    #[inline(always)]
    pub fn count(&self, out: &mut Batch, record: &Record, value_count: usize) {
        out.excess_values += u64::from(self.is_excess(record.head, value_count));
        match record.phase {
            Phase::Dropped { count } => out.lost = out.lost.saturating_add(count),
            _ => out.records += 1,
        }
    }

    pub fn counter(&mut self, out: &mut Batch, counter: &Item, ts: Option<u64>, value: u64) {
        let site = line_start(&self.site_at(counter.location()));
        out.text.extend(&site);
        out.text.append(|pen| {
            pen.put(br#","phase":"counter","ring":0"#);
            pen.optional(br#","ts":"#, ts);
            pen.put(if counter.role == Role::Max {
                br#","op":"max""#
            } else {
                br#","op":"sum""#
            });
            pen.field(br#","value":"#, value);
            pen.put(b"}\n");
        });
    }

    /// Records that were lost outside any ring.
    pub fn loss(&self, out: &mut Batch, reason: &str, count: u64) {
        let start =
            format!(r#"{{"site":"<root>:0","phase":"dropped","reason":"{reason}","count":"#);
        out.text.append(|pen| {
            pen.field(start.as_bytes(), count);
            pen.put(b",\"ring\":0}\n");
        });
        out.lost = out.lost.saturating_add(count);
    }
}

#[inline(always)]
fn put_phase(pen: &mut Pen, record: &Record) {
    let depth = record.head.depth() as u64;
    match record.phase {
        Phase::Begin => pen.field(br#","phase":"begin","task_id":0,"depth":"#, depth),
        Phase::End { .. } => pen.field(br#","phase":"end","task_id":0,"depth":"#, depth),
        Phase::Task { id } => {
            pen.field(br#","phase":"task","task_id":"#, id);
            pen.field(br#","depth":"#, depth);
        }
        Phase::SpanBegin { id, parent } => {
            pen.field(br#","phase":"span_begin","span_id":"#, id);
            pen.field(br#","parent_id":"#, parent);
        }
        Phase::SpanEnd { id } => pen.field(br#","phase":"span_end","span_id":"#, id),
        Phase::Dropped { count } => {
            pen.field(
                br#","phase":"dropped","reason":"ring_full","count":"#,
                count,
            );
        }
    }
}

pub fn reason_of(why: Loss) -> &'static str {
    match why {
        Loss::NoRing => "no_ring",
        Loss::Reentered => "reentered",
        Loss::Refused => "refused",
    }
}

fn line_start(site: &Site) -> Vec<u8> {
    let mut object = serde_json::to_vec(site).expect("plain data has a JSON form");
    object.pop();
    object
}

fn quoted(text: &[u8]) -> String {
    serde_json::Value::from(String::from_utf8_lossy(text)).to_string()
}

/// One header is often reached as `inc/a.h`, `./inc/a.h` and `src/../inc/a.h`.
fn without_dots(path: &[u8]) -> Vec<u8> {
    let mut parts: Vec<&[u8]> = Vec::new();
    for part in path.split(|&byte| byte == b'/') {
        match (part, parts.last()) {
            (b".", _) | (b"", Some(_)) => {}
            (b"..", Some(&last)) if last != b".." && !last.is_empty() => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join(&b'/')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Kind, MAX_VALUES};
    use crate::ring::MAX_THREAD_NAME;

    #[test]
    fn the_widest_line_that_the_limits_allow_is_whole() {
        let (mut declarations, mut encoder) = (Declarations::default(), Encoder::new());
        for index in 0..MAX_VALUES / 2 {
            let name = format!("r{index:047}");
            declarations.declare(0, &name, Kind::Ring, "").unwrap();
        }
        encoder.declare(&declarations);
        let (largest, mut batch) = (SCOPESTATS_ABSENT - 1, Batch::default());
        let record = Record {
            phase: Phase::Task { id: largest },
            head: Head::ROOT,
            tid: largest,
            ts: Some(largest),
            thread_name: Some(vec![1; MAX_THREAD_NAME]),
        };
        encoder.record(&mut batch, &record, &[largest; MAX_VALUES]);
        let line: serde_json::Map<_, _> = serde_json::from_slice(&batch.text).unwrap();
        assert_eq!(line["thread"], "\u{1}".repeat(MAX_THREAD_NAME));
        let numbers = line.values().filter(|value| **value == largest);
        assert_eq!(numbers.count(), 3 + MAX_VALUES);
    }
}
