//! A stretch that is drawn from the index must be the one that a reading of the whole trace gives.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::{Duration, Instant};

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::timeline::{Builder, Group, Growing, Indexed, Plot, Stretch, Targets, Values, Window};
use scopestats_analysis::{Job, Totals};
use scopestats_model::{Catalog, Run};
use scopestats_reader::{self as reader, Entry, Extent, Input, Reached, Tail, Visitor};

const FIRST_LINE: &str = r#"{"version":6,"scopestats":2,"complete":false,"resources":[{"name":"ring","kind":"ring"},{"name":"heap","kind":"pool"}]}"#;

/// A thread, a choice of what it does, a pause and an amount.
type Step = (usize, u8, u64, u64);

/// The threads take turns in time, but reach the file in batches. No two records have one time.
fn lines(steps: &[Step], is_timed: bool) -> Vec<Value> {
    let (mut file, mut batches) = (Vec::new(), [(); 3].map(|()| Vec::new()));
    let (mut ts, mut head, mut seq) = (0, 100, 0);
    let mut stacks = [(); 3].map(|()| Vec::<(u64, u64)>::new());
    for &(thread, choice, pause, amount) in steps {
        (ts, head) = (ts + pause, head + amount);
        let (stack, id) = (&mut stacks[thread], amount % 4 + 1);
        let mut site = stack.last().map_or(0, |it| it.0);
        let mut line = match (choice, stack.len()) {
            (0..=3, depth) => {
                stack.push((amount, ts));
                site = amount;
                json!({"phase": "begin", "depth": depth})
            }
            (4..=7, 1..) => {
                json!({"phase": "end", "dur": ts - stack.pop().unwrap().1, "depth": stack.len()})
            }
            (8, depth @ 1..) => {
                json!({"phase": "tag", "depth": depth - 1, "_tag": format!("at {ts}")})
            }
            (9, _) => json!({"phase": "span_begin", "span_id": id, "parent_id": amount % 3}),
            (10, _) => json!({"phase": "span_end", "span_id": id}),
            (11..=13, _) => {
                site = 0;
                seq += 1 + u64::from(amount == 19 && choice == 13);
                let phase = ["alloc", "free", "failed"][usize::from(choice - 11)];
                json!({"phase": phase, "_resource": "heap", "_block": id, "_size": amount, "_seq": seq - 1})
            }
            (14, _) => {
                // The innermost scope may lose its end.
                stack.pop_if(|_| amount < 10);
                json!({"phase": "dropped", "count": id})
            }
            (15, _) if thread == 0 => {
                json!({"phase": "counter", "name": "sent", "op": "sum", "value": head})
            }
            _ => json!({"phase": "task", "task_id": ts}),
        };
        (line["site"], line["tid"], line["ring"]) = (
            format!("a.c:{site}").into(),
            (thread + 1).into(),
            (site % 2).into(),
        );
        if is_timed && line["phase"] != "tag" {
            line["ts"] = ts.into();
        }
        if amount % 5 > 0
            && ["begin", "end", "task"]
                .iter()
                .any(|&it| line["phase"] == it)
        {
            (line["ring_start"], line["ring_end"]) = ((head - amount).into(), head.into());
        }
        batches[thread].push(line);
        if amount % 8 == 0 {
            file.append(&mut batches[thread]);
        }
    }
    file.extend(batches.into_iter().flatten());
    file
}

/// All that is drawn of a group.
fn shown(group: &Group, catalog: &Catalog) -> String {
    let mut text = format!("{} to {}\n", group.start, group.end);
    let samples = &group.resources.samples;
    for track in &group.tracks {
        let plot = match &track.plot {
            Plot::Lanes(set) => {
                let tags = set.details.iter().find_map(|it| match &it.values {
                    Values::Texts(texts) => Some(texts),
                    _ => None,
                });
                let slices = set
                    .rows
                    .iter()
                    .flat_map(|row| row.slices.iter().map(move |it| (row.role, it)));
                let mut slices = Vec::from_iter(slices.map(|(role, it)| {
                    let (site, tag) = (
                        catalog.site(it.site).label(),
                        tags.map(|all| &all[it.detail as usize]),
                    );
                    format!(
                        "{:?}",
                        (
                            role, it.start, it.end, site, it.ending, it.id, it.count, it.threads,
                            tag
                        )
                    )
                }));
                slices.sort();
                slices.join("\n")
            }
            Plot::Gauge(index) => {
                let gauge = &group.resources.gauges[*index];
                let exits = Vec::from_iter(
                    gauge
                        .exits
                        .iter()
                        .map(|it| (samples[it.sample as usize].time, it.figures)),
                );
                format!("{:?}", (group.resources.occupancy(gauge), exits, gauge.end))
            }
            Plot::Pool(index) => {
                let pool = &group.pools.instances[*index];
                let levels = Vec::from_iter(pool.moments.iter().map(|it| (it.time, it.level)));
                format!("{:?}", (levels, &pool.marks))
            }
            Plot::Chart(chart) => format!("{:?}", chart.curves),
            Plot::Band(band) => format!("{:?}", band.quantiles),
            Plot::Heatmap(heatmap) => format!("{:?}", heatmap.counts),
        };
        writeln!(text, "{}:\n{plot}", track.name).unwrap();
    }
    text
}

struct Reading(Builder, Job);

impl Visitor for Reading {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        self.0.start_run(run);
        Ok(())
    }

    fn start_extent(&mut self, extent: &Extent) {
        self.0.start_extent(extent);
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        self.0.record(entry)
    }

    fn finish_run(&mut self, run: Run, catalog: &Catalog) -> io::Result<()> {
        self.1.add(run.clone(), Totals::default());
        self.0.finish_run(&run, catalog)
    }
}

struct Following(Growing);

impl Visitor for Following {
    fn start_extent(&mut self, extent: &Extent) {
        self.0.start_extent(extent);
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        self.0.record(entry)
    }

    fn finish_run(&mut self, _: Run, _: &Catalog) -> io::Result<()> {
        unreachable!("a tail tells of no run")
    }
}

fn input(path: &Path) -> Input {
    reader::find(path).unwrap().inputs.remove(0)
}

fn read(input: &Input, window: Window, catalog: &mut Catalog) -> Reading {
    let mut reading = Reading(Builder::new(window), Job::default());
    reader::read(input, catalog, &mut reading, |_| {}).unwrap();
    reading
}

fn assert_same(
    path: &Path,
    runs: &[(Indexed<'_>, u64)],
    times: RangeInclusive<u64>,
    catalog: &mut Catalog,
) {
    let stretch = Stretch::around(times, runs).unwrap();
    let Reading(builder, job) = read(
        &input(path),
        Window::of_times(stretch.times.clone()),
        catalog,
    );
    let fetched = stretch.timeline(&job, catalog, Targets::default()).unwrap();
    let whole = builder.finish(&job);
    assert_eq!(fetched.groups.len(), whole.groups.len());
    for (fetched, whole) in fetched.groups.iter().zip(&whole.groups) {
        assert_eq!(
            shown(fetched, catalog),
            shown(whole, catalog),
            "{:?}",
            stretch.times
        );
    }
}

fn steps(most: usize) -> impl Strategy<Value = Vec<Step>> {
    prop::collection::vec((0..3usize, 0..17u8, 1..20u64, 0..20u64), 1..most)
}

/// Each as a part of the run, in thousandths, and a length.
fn windows() -> impl Strategy<Value = Vec<(u64, u64)>> {
    prop::collection::vec((0..1000u64, 0..150u64), 4)
}

proptest! {
    #![proptest_config(super::seeded(16))]

    #[test]
    fn a_trace_that_arrives_in_torn_pieces_gives_each_stretch_in_full(
        steps in steps(900),
        pieces in prop::collection::vec(1..1500usize, 50),
        windows in windows(),
        is_timed in prop::bool::weighted(0.8),
    ) {
        // A live pool's calls wait for one that is missing, where a finished one's are played.
        let steps = Vec::from_iter(steps.into_iter().filter(|it| (it.1, it.3) != (13, 19)));
        let text = String::from_iter(lines(&steps, is_timed).iter().map(|it| format!("{it}\n")));
        let mut file = tempfile::NamedTempFile::new().unwrap();
        writeln!(file, "{FIRST_LINE}").unwrap();
        let (mut tail, mut catalog) = (Tail::new(input(file.path())).unwrap(), Catalog::default());
        let (mut following, mut rest) = (Following(Growing::new(tail.run(), 1)), text.as_bytes());
        for length in pieces.into_iter().cycle() {
            file.write_all(rest.split_off(..length.min(rest.len())).unwrap()).unwrap();
            let deadline = Instant::now() + Duration::from_secs(600);
            prop_assert_eq!(tail.read_new(&mut catalog, &mut following, deadline).unwrap(), Reached::End);
            if rest.is_empty() {
                break;
            }
        }
        prop_assert_eq!((following.0.records(), tail.run().skipped_lines), (steps.len() as u64, 0));
        let end = following.0.group(tail.run(), &catalog).unwrap().end;
        for (part, length) in windows {
            let (start, scale) = (end * part / 1000, if is_timed { 1 } else { 100 });
            let runs = [(following.0.index(), 0)];
            assert_same(file.path(), &runs, start..=start + length * scale, &mut catalog);
        }
    }
}

proptest! {
    #![proptest_config(super::seeded(3))]

    #[test]
    fn so_do_finished_runs_that_share_a_file(runs in [steps(200), steps(200)], windows in windows()) {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        for steps in &runs {
            writeln!(file, "{FIRST_LINE}").unwrap();
            // The reader cuts a file by its bytes.
            lines(steps, true).iter().for_each(|line| writeln!(file, "{line}{}", " ".repeat(12_000)).unwrap());
        }
        let (mut kept, mut catalog) = (input(file.path()), Catalog::default());
        kept.keep_text().unwrap();
        let indexes = read(&kept, Window::ALL, &mut catalog).0.take_indexes();
        let indexed = Vec::from_iter(indexes.iter().map(|it| (it.indexed(), 0)));
        for (start, length) in windows {
            assert_same(file.path(), &indexed, start..=start + length, &mut catalog);
        }
    }
}

#[test]
fn the_bins_of_a_long_live_run_hold_all_its_time_and_all_its_scopes() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    writeln!(file, "{FIRST_LINE}").unwrap();
    // One thread that stays in its scope, and two that are later busy for a quarter of the time.
    writeln!(file, r#"{{"site":"a.c:2","phase":"begin","tid":3,"ts":0}}"#).unwrap();
    for (tid, start) in [1, 2]
        .into_iter()
        .flat_map(|tid| (64..1024).map(move |it| (tid, it * 64)))
    {
        for (phase, ts) in [("begin", start), ("end", start + 16)] {
            writeln!(
                file,
                "{}",
                json!({"site": "a.c:1", "phase": phase, "tid": tid, "ts": ts})
            )
            .unwrap();
        }
    }
    let (mut tail, mut catalog) = (Tail::new(input(file.path())).unwrap(), Catalog::default());
    let mut following = Following(Growing::new(tail.run(), 1));
    while tail
        .read_new(&mut catalog, &mut following, Instant::now())
        .unwrap()
        != Reached::End
    {}
    let group = following.0.group(tail.run(), &catalog).unwrap();
    let points = |name| match &group.tracks.iter().find(|it| it.name == name).unwrap().plot {
        Plot::Chart(chart) => &chart.curves[0].points,
        _ => panic!("{name} is no chart"),
    };
    let busy = points("Busy threads");
    let ends = busy.iter().skip(1).map(|it| it.0).chain([group.end]);
    let area: f64 = busy
        .iter()
        .zip(ends)
        .map(|(it, end)| it.1 * (end - it.0) as f64)
        .sum();
    assert_eq!(area, 2.0 * 960.0 * 16.0 + group.end as f64);
    assert_eq!(points("Scope throughput")[1], (4096, 2.0 * 1e9 / 64.0));
}
