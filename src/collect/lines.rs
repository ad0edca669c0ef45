//! Records as lines of JSON. All text is escaped once, when its site or resource is first seen.

use std::collections::HashMap;

use super::decode::{Phase, Record};
use crate::abi::SCOPESTATS_ABSENT;
use crate::config::{Declarations, Location, MAX_GROUPS};
use crate::ring::catalog::{Item, Role};
use crate::ring::{Head, Loss};
use crate::trace::Site;

/// The lines of one write, and what they add to line 1.
#[derive(Default)]
pub struct Batch {
    pub text: Vec<u8>,
    /// The lines that count in `total`.
    pub records: u64,
    /// The sum of the `dropped` lines.
    pub lost: u64,
    /// The records that had more values than their group.
    pub excess_values: u64,
}

impl Batch {
    pub fn clear(&mut self) {
        self.text.clear();
        (self.records, self.lost, self.excess_values) = (0, 0, 0);
    }

    #[inline(always)]
    fn put(&mut self, text: &[u8]) {
        self.text.extend_from_slice(text);
    }

    #[inline(always)]
    fn put_number(&mut self, key: &[u8], value: u64) {
        self.put(key);
        self.put(itoa::Buffer::new().format(value).as_bytes());
    }

    #[inline(always)]
    fn put_optional(&mut self, key: &[u8], value: Option<u64>) {
        if let Some(value) = value {
            self.put_number(key, value);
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
    sites: Vec<Option<Box<[u8]>>>,
    /// By group, the keys of its values: `,"heap_start":`.
    keys: Vec<Vec<Box<[u8]>>>,
    /// The first path seen with each basename.
    paths: HashMap<Vec<u8>, Vec<u8>>,
}

impl Encoder {
    pub fn new() -> Self {
        let mut encoder = Self {
            sites: Vec::new(),
            keys: vec![Vec::new(); MAX_GROUPS],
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
            *keys = names
                .map(|name| format!(",{}:", quoted(name.as_bytes())).into_bytes().into())
                .collect();
        }
    }

    /// Returns the site as its lines will name it.
    pub fn add_site(&mut self, id: u32, location: Location) -> Site {
        let (id, site) = (id as usize, self.site_at(location));
        self.sites.resize(self.sites.len().max(id + 1), None);
        self.sites[id] = Some(line_start(&site).into());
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
    pub fn record(
        &self,
        out: &mut Batch,
        record: &Record,
        values: impl ExactSizeIterator<Item = u64>,
    ) {
        let head = record.head;
        let site = self
            .sites
            .get(head.site() as usize)
            .and_then(Option::as_deref);
        // Only a damaged ring file lacks a site.
        out.put(site.unwrap_or(br#"{"site":"<unknown>:0""#));
        match record.phase {
            Phase::Begin => out.put(br#","phase":"begin","task_id":0"#),
            Phase::End { .. } => out.put(br#","phase":"end","task_id":0"#),
            Phase::Task { id } => out.put_number(br#","phase":"task","task_id":"#, id),
            Phase::SpanBegin { id, parent } => {
                out.put_number(br#","phase":"span_begin","span_id":"#, id);
                out.put_number(br#","parent_id":"#, parent);
            }
            Phase::SpanEnd { id } => out.put_number(br#","phase":"span_end","span_id":"#, id),
            Phase::Dropped { count } => {
                out.put_number(
                    br#","phase":"dropped","reason":"ring_full","count":"#,
                    count,
                );
            }
        }
        if let Phase::Begin | Phase::End { .. } | Phase::Task { .. } = record.phase {
            out.put_number(br#","depth":"#, head.depth() as u64);
        }
        out.put_number(br#","ring":"#, head.ring().into());
        out.put_number(br#","tid":"#, record.tid);
        if let Some(name) = &record.thread_name {
            out.put(format!(r#","thread":{}"#, quoted(name)).as_bytes());
        }
        out.put_optional(br#","ts":"#, record.ts);
        if let Phase::End { dur, unwound } = record.phase {
            out.put_optional(br#","dur":"#, dur);
            if unwound {
                out.put(br#","unwound":true"#);
            }
        }
        let keys = &self.keys[head.group()];
        self.count(out, record, values.len());
        for (key, value) in keys.iter().zip(values) {
            out.put_optional(key, Some(value).filter(|&value| value != SCOPESTATS_ABSENT));
        }
        out.put(b"}\n");
    }

    /// Adds a record to the batch's counts, and not to its text.
    #[inline(always)]
    pub fn count(&self, out: &mut Batch, record: &Record, value_count: usize) {
        out.excess_values += u64::from(value_count > self.keys[record.head.group()].len());
        match record.phase {
            Phase::Dropped { count } => out.lost = out.lost.saturating_add(count),
            _ => out.records += 1,
        }
    }

    pub fn counter(&mut self, out: &mut Batch, counter: &Item, ts: Option<u64>, value: u64) {
        out.put(&line_start(&self.site_at(counter.location())));
        out.put(br#","phase":"counter","ring":0"#);
        out.put_optional(br#","ts":"#, ts);
        out.put(if counter.role == Role::Max {
            br#","op":"max""#
        } else {
            br#","op":"sum""#
        });
        out.put_number(br#","value":"#, value);
        out.put(b"}\n");
    }

    /// Records that were lost outside any ring.
    pub fn loss(&self, out: &mut Batch, reason: &str, count: u64) {
        let start =
            format!(r#"{{"site":"<root>:0","phase":"dropped","reason":"{reason}","count":"#);
        out.put_number(start.as_bytes(), count);
        out.put(b",\"ring\":0}\n");
        out.lost = out.lost.saturating_add(count);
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
