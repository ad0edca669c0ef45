//! What is known of one process's run, apart from its records.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{AllocatorKind, Kind, Release, Requests, Resource, Rules, Wrap};

/// Line 1 of a trace. A key that is missing, or has another type, reads as unset.
#[derive(Clone, Debug, PartialEq)]
pub struct Meta(Map<String, Value>);

impl Meta {
    pub fn new(keys: Map<String, Value>) -> Self {
        Self(keys)
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        self.get(key).and_then(Self::whole_number)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.get(key).and_then(Self::truth)
    }

    /// Also takes `1.0` and `0.0`, which pandas makes of a flag that only some lines have.
    pub fn truth(value: &Value) -> Option<bool> {
        value.as_bool().or_else(|| Some(value.as_f64()? != 0.0))
    }

    /// The totals that a live process gives state summary mode, whichever its run is in.
    pub fn take_settings_of(&mut self, other: &Self) {
        (self.0).extend(
            other
                .get("settings")
                .map(|it| ("settings".to_owned(), it.clone())),
        );
    }

    /// A key that a run shares with its copies, and with no other run.
    pub fn process(&self) -> Option<String> {
        // As a double, since a copy may have been through jq.
        let started = self.number("start_unix_ns")? as f64;
        let (host, pid, rank) = (self.text("host"), self.number("pid"), self.number("rank"));
        Some(format!("{host:?} {pid:?} {rank:?} {started}"))
    }

    /// Also takes `5.0`, `1e+17` and `"5"`, which is how other tools write integers back.
    pub fn whole_number(value: &Value) -> Option<u64> {
        let whole = |float: &f64| float.fract() == 0.0 && (0.0..=u64::MAX as f64).contains(float);
        (value.as_u64())
            .or_else(|| value.as_f64().filter(whole).map(|float| float as u64))
            .or_else(|| value.as_str()?.parse().ok())
    }

    /// The records that were left out on purpose, by reason.
    pub fn left_out(&self) -> impl Iterator<Item = (&str, u64)> {
        let reasons = self.get("_left_out").and_then(Value::as_object);
        (reasons.into_iter().flatten())
            .filter_map(|(reason, count)| Some((&reason[..], Self::whole_number(count)?)))
    }

    /// Whether the trace has only some of the run's records, and the totals of all.
    pub fn is_selection(&self) -> bool {
        self.is_flight_mode() || self.left_out().any(|(_, count)| count > 0)
    }

    fn is_flight_mode(&self) -> bool {
        self.get("settings")
            .is_some_and(|it| it["mode"] == "flight")
    }

    pub fn is_capped(&self) -> bool {
        self.get("settings")
            .is_some_and(|it| it["max_size"].is_u64())
    }

    pub fn is_simplers(&self) -> bool {
        self.get("scopestats").is_none()
    }

    /// simpler says so when it could not get the final counts from its device.
    pub fn has_unknown_counts(&self) -> bool {
        let is_no_number = |key| self.get(key).is_some() && self.number(key).is_none();
        self.is_simplers()
            && (self.flag("counts_unknown") == Some(true)
                || self.text("collection_verdict") == Some("partial_cut_unknown")
                || self.get("fatal").is_some() && self.flag("fatal").is_none()
                || ["dropped", "total"].into_iter().any(is_no_number))
    }

    /// simpler lists no resources, but gives each one a capacity.
    pub fn resources(&self) -> Vec<Resource> {
        if let Some(listed) = self.get("resources").and_then(Value::as_array) {
            let parse = |resource: &Value| serde_json::from_value(resource.clone()).ok();
            return listed.iter().filter_map(parse).collect();
        }
        let from_capacity = |(key, capacity): (&String, &Value)| {
            let name = key.strip_suffix("_max")?;
            let kind = match (name, capacity) {
                (_, Value::Array(_)) => Kind::Ring,
                ("task_window" | "heap" | "dep_pool", Value::Null) => Kind::Ring,
                ("tensormap", Value::Null) => Kind::Level,
                _ => Self::whole_number(capacity).map(|_| Kind::Level)?,
            };
            let unit = (self.is_simplers() && name == "heap").then(|| "bytes".to_owned());
            Some(Resource {
                name: name.to_owned(),
                kind,
                unit,
            })
        };
        self.0.iter().filter_map(from_capacity).collect()
    }

    /// Indexed by ring. A level has one.
    pub fn capacities(&self, resource: &str) -> Vec<Option<u64>> {
        // simpler writes 0 for the capacities that it could not read from its device.
        let known = |it| Self::whole_number(it).filter(|&it| it > 0 || !self.has_unknown_counts());
        match self.get(&format!("{resource}_max")) {
            Some(Value::Array(rings)) => rings.iter().map(known).collect(),
            other => vec![other.and_then(known)],
        }
    }

    pub fn capacity(&self, resource: &str, ring: u32) -> Option<u64> {
        *self.capacities(resource).get(ring as usize)?
    }

    /// The rules that the host declared, or simpler's. Unreadable rules count as not declared.
    pub fn rules(&self, resource: &str) -> Rules {
        let of = |allocator, release| Rules {
            allocator: Some(allocator),
            release: Some(release),
            ..Rules::default()
        };
        match resource {
            "task_window" if self.is_simplers() => Rules {
                reserved: Some(1),
                power_of_two: Some(true),
                smallest: Some(4),
                ..of(AllocatorKind::Slots, Release::Scope)
            },
            "heap" if self.is_simplers() => of(AllocatorKind::Contiguous, Release::Scope),
            "dep_pool" if self.is_simplers() => of(AllocatorKind::Slots, Release::Late),
            _ => (self.listed(resource))
                .and_then(|it| Rules::deserialize(&it["rules"]).ok())
                .unwrap_or_default(),
        }
    }

    /// How many units of the capacity can never be allocated.
    pub fn reserved(&self, resource: &str) -> u64 {
        self.rules(resource).reserved.map_or(0, u64::from)
    }

    /// Whether a capacity changed during the run, so that line 1 has only the last.
    pub fn was_resized(&self, resource: &str) -> bool {
        self.listed(resource)
            .is_some_and(|it| it["resized"] == true)
    }

    fn listed(&self, resource: &str) -> Option<&Value> {
        let all = self.get("resources")?.as_array()?;
        all.iter().find(|it| it["name"] == resource)
    }

    pub fn wrap(&self, resource: &str) -> Wrap {
        match resource {
            _ if !self.is_simplers() => Wrap::Bits64,
            "task_window" | "dep_pool" => Wrap::Bits32,
            // simpler stopped writing a version after 6.
            "heap" if self.number("version").is_some_and(|it| it < 6) => {
                Wrap::Offset(self.capacities(resource))
            }
            _ => Wrap::Bits64,
        }
    }
}

/// A line that was skipped.
#[derive(Clone, Debug, Serialize)]
pub struct Damage {
    pub line: u64,
    pub reason: String,
}

/// What became of the process that was writing an unfinished trace.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Writer {
    /// It left no rings: it stopped, or the trace has been recovered.
    #[default]
    Gone,
    Alive,
    /// Its rings may hold records that the trace lacks.
    Died,
}

#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The file that holds it.
    pub source: String,
    /// `None` for the output of `grep` or `tail`, and for an aiperf export.
    pub meta: Option<Meta>,
    /// What an aiperf export has instead.
    pub requests: Option<Arc<Requests>>,
    pub writer: Writer,
    pub skipped_lines: u64,
    /// The first few of the skipped lines.
    pub damage: Vec<Damage>,
    pub unknown_phase_records: u64,
    /// The line and the phase of the first of those.
    pub first_unknown_phase: Option<(u64, String)>,
    /// The compressed stream broke off.
    pub truncated: bool,
}

impl Run {
    pub fn number(&self, key: &str) -> Option<u64> {
        self.meta.as_ref()?.number(key)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.meta.as_ref()?.text(key)
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.meta.as_ref()?.flag(key)
    }

    pub fn capacity(&self, resource: &str, ring: u32) -> Option<u64> {
        self.meta.as_ref()?.capacity(resource, ring)
    }

    pub fn reserved(&self, resource: &str) -> u64 {
        self.meta.as_ref().map_or(0, |it| it.reserved(resource))
    }

    pub fn setting(&self, key: &str) -> Option<&Value> {
        self.meta.as_ref()?.get("settings")?.get(key)
    }

    pub fn has_unknown_counts(&self) -> bool {
        self.meta.as_ref().is_some_and(Meta::has_unknown_counts)
    }

    pub fn is_summary_mode(&self) -> bool {
        self.setting("mode").is_some_and(|it| it == "summary")
    }

    pub fn is_selection(&self) -> bool {
        self.meta.as_ref().is_some_and(Meta::is_selection)
    }

    /// Whether records were left out between those that it has. A cap takes only the oldest.
    pub fn has_gaps(&self) -> bool {
        let mut left_out = self.meta.iter().flat_map(Meta::left_out);
        left_out.any(|(reason, count)| reason != "max_size" && count > 0)
    }

    pub fn is_flight_mode(&self) -> bool {
        self.meta.as_ref().is_some_and(Meta::is_flight_mode)
    }

    fn control_count(&self, key: &str) -> u64 {
        let count = || Meta::whole_number(self.meta.as_ref()?.get("_control")?.get(key)?);
        count().unwrap_or(0)
    }

    /// Whether its hooks were off for a part of it, by standby or `scopestats control`.
    pub fn was_off(&self) -> bool {
        self.control_count("offs") > 0
    }

    /// Whether they were off when line 1 was written.
    pub fn is_off(&self) -> bool {
        self.control_count("offs") > self.control_count("ons")
    }

    /// How many holes its pauses have left among the numbers of pools' calls.
    pub fn holes_of_pauses(&self) -> u64 {
        self.control_count("holes")
    }

    pub fn has_changed_filter(&self) -> bool {
        self.control_count("filters") > 0
    }

    /// The time from which a cap on the size has removed nothing, if it has removed earlier records.
    pub fn kept_from_ns(&self) -> Option<u64> {
        self.number("_kept_from_ns")
    }

    /// Whether its figures come from saved totals, and not from its records.
    pub fn rests_on_totals(&self) -> bool {
        self.is_summary_mode() || self.is_selection()
    }

    /// How many records line 1 says that the file has, if it is a whole trace.
    pub fn stated_records(&self) -> Option<u64> {
        let total = self.number("total").filter(|_| !self.rests_on_totals())?;
        Some(total.saturating_sub(self.number("dropped").unwrap_or(0)))
    }

    /// Tells this run from the others that are read with it.
    pub fn label(&self) -> String {
        match (self.number("rank"), self.number("pid")) {
            (Some(rank), _) => format!("rank {rank}"),
            (None, Some(pid)) => format!("pid {pid}"),
            (None, None) => self.source.clone(),
        }
    }

    /// The label, after the program's name.
    pub fn title(&self) -> String {
        (self.text("program")).map_or_else(|| self.label(), |it| format!("{it} {}", self.label()))
    }
}
