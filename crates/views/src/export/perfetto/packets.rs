//! Perfetto's track descriptors and track events. The numbers are those of its `perfetto_trace.proto`.

use std::io::{self, Write};

use super::protobuf::Message;

const TRACE_PACKET: u64 = 1;

mod packet {
    pub const TIMESTAMP: u64 = 8;
    pub const SEQUENCE_ID: u64 = 10;
    pub const TRACK_EVENT: u64 = 11;
    pub const TRACK_DESCRIPTOR: u64 = 60;
}

mod track {
    pub const UUID: u64 = 1;
    pub const NAME: u64 = 2;
    pub const PROCESS: u64 = 3;
    pub const THREAD: u64 = 4;
    pub const PARENT_UUID: u64 = 5;
    pub const COUNTER: u64 = 8;

    pub const PID: u64 = 1;
    pub const TID: u64 = 2;
    pub const THREAD_NAME: u64 = 5;
    pub const PROCESS_NAME: u64 = 6;
    pub const UNIT_NAME: u64 = 6;
}

mod event {
    pub const ANNOTATION: u64 = 4;
    pub const TYPE: u64 = 9;
    pub const TRACK_UUID: u64 = 11;
    pub const NAME: u64 = 23;
    pub const COUNTER_VALUE: u64 = 30;
}

mod annotation {
    pub const UNSIGNED: u64 = 3;
    pub const TEXT: u64 = 6;
    pub const NAME: u64 = 10;
}

pub type Uuid = u64;

pub enum Track<'a> {
    Process {
        pid: u64,
        name: &'a str,
    },
    Thread {
        pid: u64,
        tid: u64,
        name: &'a str,
    },
    Lane {
        parent: Uuid,
        name: &'a str,
    },
    Counter {
        parent: Uuid,
        name: &'a str,
        unit: Option<&'a str>,
    },
}

#[derive(Clone, Copy)]
pub enum Mark {
    Begin = 1,
    End = 2,
    Instant = 3,
}

const COUNTER_TYPE: u64 = 4;

pub enum Arg<'a> {
    Number(&'a str, u64),
    Text(&'a str, &'a str),
}

pub struct Packets<W> {
    out: W,
    buffer: Message,
    last_uuid: Uuid,
    pub events: u64,
}

impl<W: Write> Packets<W> {
    pub fn new(out: W) -> Self {
        Self {
            out,
            buffer: Message::default(),
            last_uuid: 0,
            events: 0,
        }
    }

    fn packet(&mut self, fill: impl FnOnce(&mut Message)) -> io::Result<()> {
        self.buffer.0.clear();
        self.buffer.nested(TRACE_PACKET, |packet| {
            fill(packet.number(packet::SEQUENCE_ID, 1))
        });
        self.out.write_all(&self.buffer.0)
    }

    pub fn track(&mut self, kind: Track<'_>) -> io::Result<Uuid> {
        self.last_uuid += 1;
        let uuid = self.last_uuid;
        let describe = |it: &mut Message| {
            it.number(track::UUID, uuid);
            match kind {
                Track::Process { pid, name } => it.nested(track::PROCESS, |process| {
                    process
                        .number(track::PID, pid)
                        .text(track::PROCESS_NAME, name);
                }),
                Track::Thread { pid, tid, name } => it.nested(track::THREAD, |thread| {
                    thread
                        .number(track::PID, pid)
                        .number(track::TID, tid)
                        .text(track::THREAD_NAME, name);
                }),
                Track::Lane { parent, name } => it
                    .number(track::PARENT_UUID, parent)
                    .text(track::NAME, name),
                Track::Counter { parent, name, unit } => {
                    it.number(track::PARENT_UUID, parent)
                        .text(track::NAME, name);
                    it.nested(track::COUNTER, |counter| {
                        _ = unit.map(|unit| counter.text(track::UNIT_NAME, unit))
                    })
                }
            };
        };
        self.packet(|packet| _ = packet.nested(packet::TRACK_DESCRIPTOR, describe))?;
        Ok(uuid)
    }

    fn event(
        &mut self,
        track: Uuid,
        ts: u64,
        kind: u64,
        fill: impl FnOnce(&mut Message),
    ) -> io::Result<()> {
        self.events += 1;
        self.packet(|packet| {
            packet
                .number(packet::TIMESTAMP, ts)
                .nested(packet::TRACK_EVENT, |it| {
                    fill(
                        it.number(event::TYPE, kind)
                            .number(event::TRACK_UUID, track),
                    );
                });
        })
    }

    /// An end has no name.
    pub fn mark<'a>(
        &mut self,
        track: Uuid,
        ts: u64,
        mark: Mark,
        name: &str,
        args: impl IntoIterator<Item = Arg<'a>>,
    ) -> io::Result<()> {
        self.event(track, ts, mark as u64, |it| {
            if !name.is_empty() {
                it.text(event::NAME, name);
            }
            for arg in args {
                it.nested(event::ANNOTATION, |it| match arg {
                    Arg::Number(name, value) => {
                        _ = it
                            .text(annotation::NAME, name)
                            .number(annotation::UNSIGNED, value)
                    }
                    Arg::Text(name, value) => {
                        _ = it
                            .text(annotation::NAME, name)
                            .text(annotation::TEXT, value)
                    }
                });
            }
        })
    }

    pub fn value(&mut self, track: Uuid, ts: u64, value: u64) -> io::Result<()> {
        let signed = value.min(i64::MAX as u64);
        self.event(track, ts, COUNTER_TYPE, |it| {
            _ = it.number(event::COUNTER_VALUE, signed)
        })
    }
}
