//! Records as lines of JSON. All text is escaped once, when its site or resource is first seen.

use std::ops::Range;

use super::CounterValue;
use super::text::{Appender, Piece, Text};
use crate::abi::SCOPESTATS_ABSENT;
use crate::collect::decode::{Phase, Record};
use crate::config::{Declarations, MAX_GROUPS};
use crate::ring::catalog::Role;
use crate::ring::tag_text;
use scopestats_model::{PoolOp, Site};

/// The lines of one write.
#[derive(Default)]
pub struct Lines {
    pub text: Text,
    last_sample: LastSample,
}

/// A scope mostly begins with the values that the record before it had, so their text is reused.
#[derive(Default)]
struct LastSample {
    group: usize,
    values: Vec<u64>,
    /// Where the values are in the text, with the line's end.
    text: Range<usize>,
}

impl Lines {
    pub fn clear(&mut self) {
        self.text.clear();
        self.last_sample.values.clear();
    }

    pub fn add_counter(&mut self, counter: &CounterValue) {
        self.text.extend(&line_start(&counter.site));
        self.text.append(|line| {
            line.put(br#","phase":"counter","ring":0"#);
            line.optional(br#","ts":"#, counter.ts);
            line.put(match counter.role {
                Role::Max => br#","op":"max""#,
                _ => br#","op":"sum""#,
            });
            line.field(br#","value":"#, counter.value);
            line.put(b"}\n");
        });
    }

    /// For records that were lost outside any buffer.
    pub fn add_loss(&mut self, reason: &str, count: u64) {
        let start =
            format!(r#"{{"site":"<root>:0","phase":"dropped","reason":"{reason}","count":"#);
        self.text.append(|line| {
            line.field(start.as_bytes(), count);
            line.put(b",\"ring\":0}\n");
        });
    }
}

impl Appender<'_> {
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

pub struct Encoder {
    /// By id, the start of a line: `{"site":"app.c:12","name":"step"`.
    sites: Vec<Piece<64>>,
    /// For a site that a damaged ring file lacks.
    unknown_site: Piece<64>,
    /// The length of the longest of those.
    pub longest_site: usize,
    /// By group, the keys of its values: `,"heap_start":`.
    keys: [Vec<Piece<32>>; MAX_GROUPS],
    /// By resource, how a pool record names it: `,"_resource":"heap"`.
    resources: [Piece<32>; MAX_GROUPS],
}

impl Encoder {
    pub fn new() -> Self {
        let unknown = &line_start(&Site::unknown());
        Self {
            sites: Vec::new(),
            unknown_site: Piece::new(unknown),
            longest_site: unknown.len(),
            keys: Default::default(),
            resources: std::array::from_fn(|_| Piece::new(br#","_resource":"unknown""#)),
        }
    }

    pub fn declare(&mut self, declarations: &Declarations) {
        for (number, resource) in (0..MAX_GROUPS).zip(declarations.resources()) {
            self.set_resource(number, &resource.name);
        }
        for group in 0..MAX_GROUPS {
            self.set_keys(group, &declarations.keys(group));
        }
    }

    pub fn set_resource(&mut self, number: usize, name: &str) {
        let name = quoted(name.as_bytes());
        self.resources[number] = Piece::new(format!(r#","_resource":{name}"#).as_bytes());
    }

    pub fn set_keys(&mut self, group: usize, keys: &[impl AsRef<[u8]>]) {
        let piece = |key: &[u8]| Piece::new(format!(",{}:", quoted(key)).as_bytes());
        self.keys[group] = keys.iter().map(|key| piece(key.as_ref())).collect();
    }

    pub fn add_site(&mut self, id: u32, site: &Site) {
        let id = id as usize;
        self.sites
            .resize(self.sites.len().max(id + 1), self.unknown_site.clone());
        let start = line_start(site);
        self.longest_site = self.longest_site.max(start.len());
        self.sites[id] = Piece::new(&start);
    }

    #[inline(always)]
    pub fn site(&self, id: u32) -> &Piece<64> {
        self.sites.get(id as usize).unwrap_or(&self.unknown_site)
    }

    #[inline(always)]
    pub fn record(&self, out: &mut Lines, record: &Record, values: &[u64]) {
        let head = record.head;
        let thread = record.thread_name.as_deref().map(quoted);
        out.text.append_after(
            self.site(head.site()),
            #[inline(always)]
            |line| {
                self.put_place(line, record);
                if let Some(name) = &thread {
                    line.put(br#","thread":"#);
                    line.put(name.as_bytes());
                }
                line.optional(br#","ts":"#, record.ts);
                if let Phase::End { dur, unwound } = record.phase {
                    line.optional(br#","dur":"#, dur);
                    if unwound {
                        line.put(br#","unwound":true"#);
                    }
                }
            },
        );
        match record.phase {
            Phase::Tag { length } => end_tag_line(&mut out.text, &tag_text(length, values)),
            _ => self.end_line(out, head.group(), values),
        }
    }

    /// The keys from `phase` to `tid`.
    #[inline(always)]
    pub fn put_place(&self, line: &mut Appender, record: &Record) {
        put_phase(line, record, &self.resources[record.head.group()]);
        line.field(br#","ring":"#, record.head.ring().into());
        line.field(br#","tid":"#, record.tid);
    }

    #[inline(always)]
    fn end_line(&self, out: &mut Lines, group: usize, values: &[u64]) {
        let Lines {
            text,
            last_sample: last,
        } = out;
        if values.is_empty() {
            return text.append(|line| line.put(b"}\n"));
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
            |line| {
                for ((key, &value), kept) in
                    self.keys[group].iter().zip(values).zip(&mut last.values)
                {
                    *kept = value;
                    if value != SCOPESTATS_ABSENT {
                        line.piece(key);
                        line.number(value);
                    }
                }
                line.put(b"}\n");
            },
        );
        (last.group, last.text) = (group, start..text.len());
    }
}

#[inline(always)]
fn put_phase(line: &mut Appender, record: &Record, resource: &Piece<32>) {
    let depth = record.head.depth() as u64;
    match record.phase {
        Phase::Begin => line.field(br#","phase":"begin","task_id":0,"depth":"#, depth),
        Phase::End { .. } => line.field(br#","phase":"end","task_id":0,"depth":"#, depth),
        Phase::Task { id } => {
            line.field(br#","phase":"task","task_id":"#, id);
            line.field(br#","depth":"#, depth);
        }
        Phase::SpanBegin { id, parent } => {
            line.field(br#","phase":"span_begin","span_id":"#, id);
            line.field(br#","parent_id":"#, parent);
        }
        Phase::Tag { .. } => line.field(br#","phase":"tag","depth":"#, depth),
        Phase::SpanEnd { id } => line.field(br#","phase":"span_end","span_id":"#, id),
        Phase::Pool {
            op,
            seq,
            id,
            size,
            extra,
        } => {
            line.put(match op {
                PoolOp::Alloc => br#","phase":"alloc""#,
                PoolOp::Free => br#","phase":"free""#,
                PoolOp::Resize => br#","phase":"resize""#,
                PoolOp::Failed => br#","phase":"failed""#,
                PoolOp::Waited => br#","phase":"waited""#,
            });
            line.piece(resource);
            line.field(br#","_seq":"#, seq);
            if !matches!(op, PoolOp::Failed | PoolOp::Waited) {
                line.field(br#","_block":"#, id);
            }
            match op {
                PoolOp::Resize => line.field(br#","_new_block":"#, extra),
                PoolOp::Waited => line.field(br#","_waited_ns":"#, extra),
                _ => {}
            }
            if op != PoolOp::Free {
                line.field(br#","_size":"#, size);
            }
        }
        Phase::Dropped { count } => {
            line.field(
                br#","phase":"dropped","reason":"ring_full","count":"#,
                count,
            );
        }
    }
}

#[inline(never)]
fn end_tag_line(text: &mut Text, tag: &str) {
    text.append(|line| line.put(br#","_tag":"#));
    serde_json::to_writer(&mut *text, tag).expect("text in memory takes any write");
    text.append(|line| line.put(b"}\n"));
}

fn line_start(site: &Site) -> Vec<u8> {
    let mut object = serde_json::to_vec(site).expect("plain data has a JSON form");
    object.pop();
    object
}

fn quoted(text: &[u8]) -> String {
    serde_json::Value::from(String::from_utf8_lossy(text)).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::MAX_VALUES;
    use crate::ring::{Head, MAX_THREAD_NAME};
    use scopestats_model::Kind;

    #[test]
    fn the_widest_line_that_the_limits_allow_is_whole() {
        let (mut declarations, mut encoder) = (Declarations::default(), Encoder::new());
        for index in 0..MAX_VALUES / 2 {
            let name = format!("r{index:047}");
            declarations.declare(0, &name, Kind::Ring, "").unwrap();
        }
        encoder.declare(&declarations);
        let (largest, mut lines) = (SCOPESTATS_ABSENT - 1, Lines::default());
        let record = Record {
            phase: Phase::Task { id: largest },
            head: Head::ROOT,
            tid: largest,
            ts: Some(largest),
            thread_name: Some(vec![1; MAX_THREAD_NAME]),
        };
        encoder.record(&mut lines, &record, &[largest; MAX_VALUES]);
        let line: serde_json::Map<_, _> = serde_json::from_slice(&lines.text).unwrap();
        assert_eq!(line["thread"], "\u{1}".repeat(MAX_THREAD_NAME));
        let numbers = line.values().filter(|value| **value == largest);
        assert_eq!(numbers.count(), 3 + MAX_VALUES);
    }
}
