//! An export's lanes and curves, against those that `tools/aiperf_reference.py` took from aiperf.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use proptest::prelude::*;
use serde_json::{Value, json};

use super::curves::value_at;
use crate::timeline::curves::Curve;
use crate::timeline::{Builder, Group, Plot, Role, Window};
use scopestats_analysis::Job;
use scopestats_model::{Catalog, Run};
use scopestats_reader::{self as reader, Entry, Visitor};

impl Visitor for Builder {
    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        Builder::record(self, entry)
    }

    fn finish_run(&mut self, run: Run, catalog: &Catalog) -> io::Result<()> {
        Builder::finish_run(self, &run, catalog)
    }
}

fn group(export: &Path, window: Window) -> Group {
    let mut builder = Builder::new(window);
    let input = &reader::find(export).unwrap().inputs[0];
    reader::read(input, &mut Catalog::default(), &mut builder, |_| {}).unwrap();
    builder.finish(&Job::default()).groups.remove(0)
}

fn plot<'a>(group: &'a Group, name: &str) -> &'a Plot {
    &group.tracks.iter().find(|it| it.name == name).unwrap().plot
}

/// A curve that is left out is 0 throughout.
fn curve(group: &Group, track: &str, name: &str) -> Curve {
    let Plot::Chart(chart) = plot(group, track) else {
        panic!("{track} is no chart");
    };
    let found = chart.curves.iter().find(|it| it.name == name);
    found.cloned().unwrap_or_default()
}

fn references() -> PathBuf {
    let own =
        || Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).join("tests/fixtures/aiperf");
    env::var_os("AIPERF_REFERENCE").map_or_else(own, PathBuf::from)
}

fn assert_agrees(export: &Path) {
    let name = export.with_extension("aiperf.json");
    let text = fs::read(references().join(name.file_name().unwrap())).unwrap();
    let theirs: Value = serde_json::from_slice(&text).unwrap();
    let numbers = |key: &str| serde_json::from_value::<Vec<f64>>(theirs[key].clone()).unwrap();
    let whole = group(export, Window::ALL);
    let Plot::Lanes(set) = plot(&whole, "Requests") else {
        panic!("no lanes");
    };
    // aiperf drops cancelled requests, so its times count from the first of the others.
    let origin = set.rows[0].slices[0].start;
    let lanes = set.rows.chunk_by(|_, next| next.role == Role::Tier);
    let mut places = Vec::new();
    for (lane, rows) in lanes.enumerate() {
        for (row, it) in rows.iter().enumerate() {
            places.extend((it.slices.iter()).map(|it| json!([lane, row, it.start - origin])));
        }
    }
    assert_eq!(Value::from(places), theirs["lane_row_start"]);

    let is_kept = |line: &&str| {
        serde_json::from_str::<Value>(line).unwrap()["metadata"]["was_cancelled"] != true
    };
    let (lines, kept) = (
        fs::read_to_string(export).unwrap(),
        tempfile::NamedTempFile::new().unwrap(),
    );
    fs::write(
        &kept,
        lines
            .split_inclusive('\n')
            .filter(is_kept)
            .collect::<String>(),
    )
    .unwrap();
    let group = group(kept.path(), Window::ALL);

    let times = numbers("samples_us");
    let keys = theirs.as_object().unwrap().keys();
    let curves: Vec<_> = keys.filter_map(|key| key.split_once('/')).collect();
    assert!(curves.len() >= 5 && times.len() >= 20);
    for (track, name) in curves {
        let ours = curve(&group, track, name);
        for (us, expected) in times.iter().zip(numbers(&format!("{track}/{name}"))) {
            let found = value_at(&ours.points, *us as u64 * 1000);
            // aiperf's times are off by up to 128 ns, which shows in the rates.
            let is_near = (found - expected).abs() <= 0.006 + 1e-5 * expected;
            assert!(
                is_near,
                "{track}/{name} at {us} µs: {found}, not {expected}"
            );
        }
    }

    let Plot::Band(band) = plot(&group, "Time to first token") else {
        panic!("no band");
    };
    let expected: Vec<[f64; 3]> = serde_json::from_value(theirs["band_s_p50_p99"].clone()).unwrap();
    let filled = (0..)
        .zip(&band.quantiles)
        .filter_map(|(at, it)| Some((at, (*it)?)));
    assert_eq!(filled.clone().count(), expected.len());
    for ((frame, [p50, p99]), [seconds, p50_ms, p99_ms]) in filled.zip(expected) {
        assert_eq!(frame, band.frames.of((seconds * 1e9) as u64));
        assert!((p50 / 1e6 - p50_ms).abs() < 0.051 && (p99 / 1e6 - p99_ms).abs() < 0.051);
    }
}

#[test]
fn generated_exports_with_sub_agents_agree_with_aiperf() {
    for name in ["sub_agents.jsonl", "parents_only.jsonl"] {
        assert_agrees(&references().join(name));
    }
}

#[test]
fn a_real_export_agrees_with_aiperf() {
    let name = "../shared/data/aiperf/single_turn_c4.jsonl";
    let export = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).join(name);
    if !crate::skip::unless(export.exists(), name) {
        assert_agrees(&export);
    }
}

proptest! {
    #![proptest_config(super::seeded(64))]

    /// Also where a conversation's turns overlap or are cancelled, and in a window.
    #[test]
    fn a_conversation_is_idle_between_its_requests(
        mut requests in prop::collection::vec((0..4u8, 0..60u64, 0..12u64), 1..20),
        from in 0..30u64,
    ) {
        requests.push((0, 0, 30));
        let line = |&(id, start, length): &(u8, u64, u64)| {
            let metadata = json!({
                "x_correlation_id": id, "request_start_ns": start, "request_end_ns": start + length,
                "was_cancelled": length % 3 == 1,
            });
            format!("{}\n", json!({"metadata": metadata}))
        };
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, requests.iter().map(line).collect::<String>()).unwrap();
        let group = group(file.path(), Window::of_times(from..=u64::MAX));
        let [active, idle, cancelled] = ["active", "idle", "cancelled"].map(|name| curve(&group, "Concurrency", name));
        for now in from..75 {
            let is_open = |it: &&(u8, u64, u64)| (it.1..it.1 + it.2).contains(&now);
            let is_idle = |id: &u8| {
                let own = || requests.iter().filter(|it| it.0 == *id);
                own().any(|it| it.1 <= now) && own().any(|it| it.1 > now) && !own().any(|it| is_open(&it))
            };
            prop_assert_eq!(value_at(&active.points, now), requests.iter().filter(is_open).count() as f64);
            let doomed = requests.iter().filter(is_open).filter(|it| it.2 % 3 == 1);
            prop_assert_eq!(value_at(&cancelled.points, now), doomed.count() as f64);
            prop_assert_eq!(value_at(&idle.points, now), (0..4).filter(is_idle).count() as f64);
        }
    }
}
