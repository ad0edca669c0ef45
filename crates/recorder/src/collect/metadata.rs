//! Line 1 of a trace.

use std::io::{BufRead, BufReader, Read};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::checkpoint::{Checkpoint, Omission, TotalsPlace};
use super::control::Changes;
use super::job::{JobIdentity, Origin};
use super::journal::Journal;
use super::shorten::cut;
use crate::config::{Declaration, Declarations, Filter, Level, Mode, Overflow, Settings};
use crate::ring::{Header, Misuse};
use scopestats_model::{Kind, Rules};
use scopestats_os as os;

/// With its newline. The limits on declarations and on free text keep it within this.
pub const LINE_BYTES: usize = 28 << 10;
const SIMPLER_VERSION: u32 = 6;

/// The keys of line 1 that never change.
#[derive(Clone, Serialize, Deserialize)]
pub struct RunInfo {
    pub job: String,
    pub pid: u32,
    pub host: String,
    pub rank: Option<u32>,
    pub program: Option<String>,
    pub start_unix_ns: u64,
    pub clock: String,
    pub settings: ShownSettings,
    #[serde(rename = "_origin", skip_serializing_if = "Option::is_none")]
    origin: Option<Origin>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ShownSettings {
    filter: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    exclude: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    min_duration_ns: Option<u64>,
    task: u64,
    level: Level,
    pub mode: Mode,
    overflow: Overflow,
    ring_size: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    keep: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_size: Option<u64>,
}

impl ShownSettings {
    /// The two share their room.
    pub fn show_filters(&mut self, filter: &Filter, exclude: &Filter) {
        let texts = [filter, exclude].map(Filter::text);
        let room = 768 / texts.iter().flatten().count().max(1);
        [self.filter, self.exclude] = texts.map(|text| Some(cut(&text?, room)));
    }
}

impl RunInfo {
    pub fn this_process(
        settings: &Settings,
        job: &JobIdentity,
        rank: Option<u32>,
        clock: &str,
        start_unix_ns: u64,
    ) -> Self {
        let mut info = Self {
            job: job.id().into(),
            pid: std::process::id(),
            host: Self::this_host(),
            rank,
            program: os::process::program_name().map(|name| cut(&name, 256)),
            start_unix_ns,
            clock: clock.into(),
            settings: ShownSettings {
                filter: None,
                exclude: None,
                min_duration_ns: Some(settings.min_duration).filter(|&ns| ns > 0),
                task: settings.task_period,
                level: settings.level,
                mode: settings.mode,
                overflow: settings.overflow,
                ring_size: settings.ring_size,
                max_size: settings.max_size,
                keep: (settings.mode == Mode::Flight).then(|| settings.keep()),
            },
            origin: Some(job.origin()),
        };
        (info.settings).show_filters(&settings.filter, &settings.exclude);
        info
    }

    pub fn this_host() -> String {
        cut(&os::process::host_name(), 128)
    }
}

/// Line 1, without its padding.
pub fn render(
    info: &RunInfo,
    declarations: &Declarations,
    checkpoint: &Checkpoint,
    header: &Header,
) -> Vec<u8> {
    let fatal_reason = header
        .fatal()
        .map(|reason| cut(&String::from_utf8_lossy(&reason), 768));
    let resources = declarations.resources();
    let mut status = json!({
        "version": SIMPLER_VERSION,
        "scopestats": format_version(info, declarations, checkpoint),
        "complete": checkpoint.complete,
        "fatal": fatal_reason.is_some(),
        "dropped": checkpoint.dropped,
        "total": checkpoint.total(),
    });
    if checkpoint.totals != TotalsPlace::None {
        let counts = Omission::ALL.map(|why| (why.reason(), checkpoint.left_out[why as usize]));
        status["scopestats"] = 2.into();
        status["_left_out"] = counts.into_iter().filter(|it| it.1 > 0).collect();
    }
    if info.settings.mode == Mode::Flight {
        status["_triggers"] = checkpoint.triggers.into();
    }
    if checkpoint.changes != Changes::default() {
        (status["scopestats"], status["_control"]) = (2.into(), json!(checkpoint.changes));
    }
    if let Some(from) = checkpoint.cap.and_then(|it| it.kept_from_ns) {
        status["_kept_from_ns"] = from.into();
    }
    let capacities = resources.iter().map(|resource| {
        let capacity = match (resource.kind, &resource.capacities[..]) {
            (_, []) => Value::Null,
            (Kind::Level, [capacity, ..]) => json!(capacity),
            (Kind::Ring | Kind::Pool, capacities) => json!(capacities),
        };
        (resource.capacity_key(), capacity)
    });
    let described = resources.iter().map(|it| {
        let mut keys = json!({"name": it.name, "kind": it.kind, "unit": it.unit});
        if it.rules != Rules::default() {
            keys["rules"] = json!(it.rules);
        }
        if it.resized {
            keys["resized"] = true.into();
        }
        keys
    });
    let mut details = json!({
        "resources": Value::from_iter(described),
        "fatal_reason": fatal_reason,
        "error": checkpoint.error,
        "recovered": checkpoint.recovered,
        "waited_ns": header.waited_ns(),
        "misuse": {
            "excess_values": checkpoint.excess_values,
            "unmatched_ends": header.misuse(Misuse::UnmatchedEnd),
            "too_deep": header.misuse(Misuse::TooDeep),
            "bad_arguments": header.misuse(Misuse::BadArgument),
        },
    });
    if let Some(tid) = header.fatal_tid() {
        details["_fatal_tid"] = tid.into();
    }
    let parts = [status, Value::from_iter(capacities), json!(info), details];
    let keys = parts.into_iter().flat_map(|part| match part {
        Value::Object(keys) => keys,
        _ => unreachable!("each part is an object"),
    });
    Value::from_iter(keys).to_string().into_bytes()
}

/// Line 1 for the run's totals alone, whatever its mode.
pub fn render_for_totals(journal: &Journal) -> Vec<u8> {
    let (mut info, mut checkpoint) = (journal.info.clone(), journal.checkpoint.clone());
    (info.settings.mode, checkpoint.totals) = (Mode::Summary, TotalsPlace::None);
    render(
        &info,
        &journal.declarations,
        &checkpoint,
        journal.file.header(),
    )
}

/// The oldest format that can hold the run, so that older readers keep all that they can read.
fn format_version(info: &RunInfo, declarations: &Declarations, checkpoint: &Checkpoint) -> u32 {
    let is_new = |it: &Declaration| it.kind == Kind::Pool || !it.rules.are_in_format_1();
    let leaves_out = info.settings.exclude.is_some();
    match checkpoint.has_new_records || leaves_out || declarations.resources().iter().any(is_new) {
        true => 2,
        false => 1,
    }
}

/// Line 1 of a file that is open at its start.
pub fn read<T: DeserializeOwned>(file: impl Read) -> Option<T> {
    let mut line = Vec::new();
    BufReader::new(file.take(LINE_BYTES as u64))
        .read_until(b'\n', &mut line)
        .ok()?;
    serde_json::from_slice(&line).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collect::sink::trace::capped::CapProgress;
    use crate::ring::RingFile;

    #[test]
    fn the_longest_of_everything_fits() {
        let folder = tempfile::tempdir().unwrap();
        let rings = RingFile::create(&folder.path().join("rings")).unwrap();
        let (header, long) = (rings.header(), "\x01".repeat(5000));
        let settings = Settings {
            filter: Filter::parse(&long).unwrap(),
            exclude: Filter::parse(&long).unwrap(),
            min_duration: u64::MAX,
            task_period: u64::MAX,
            max_size: Some(u64::MAX),
            mode: Mode::Flight,
            ..Settings::default()
        };
        let mut info = RunInfo::this_process(
            &settings,
            &JobIdentity::named(&long),
            Some(u32::MAX),
            "monotonic",
            u64::MAX,
        );
        (info.host, info.program) = (cut(&long, 128), Some(cut(&long, 256)));
        let name = "f".repeat(50);
        let task = json!({"name": name, "parent": name, "start_unix_ns": u64::MAX});
        let origin = info.origin.as_mut().unwrap();
        (origin.task, origin.array_index) = (serde_json::from_value(task).unwrap(), Some(u64::MAX));
        origin.ranks = Some(u32::MAX);
        let mut checkpoint = Checkpoint::default();
        (checkpoint.dropped, checkpoint.excess_values) = (u64::MAX, u64::MAX);
        (checkpoint.totals, checkpoint.left_out) = (TotalsPlace::InTrace, [u64::MAX; _]);
        let (offs, ons, filters) = (u32::MAX, u32::MAX, u32::MAX);
        checkpoint.changes = Changes {
            offs,
            ons,
            filters,
            holes: u32::MAX,
        };
        checkpoint.cap = Some(CapProgress::LONGEST);
        checkpoint.fail(&long);
        header.latch_fatal(long.as_bytes(), Some(u64::MAX));
        header.info.write(&info);
        header.declarations.write(&Declarations::largest());
        header.checkpoint.write(&checkpoint);

        let line = render(&info, &Declarations::largest(), &checkpoint, header);
        let room_for_counts = 5 * 20;
        assert!(line.len() + room_for_counts < LINE_BYTES, "{}", line.len());
        let line: Value = serde_json::from_slice(&line).unwrap();
        assert!(line["fatal_reason"].as_str().unwrap().ends_with('…'));
    }
}
