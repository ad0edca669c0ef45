use proptest::prelude::*;

use super::curves::value_at;
use crate::timeline::curves::Heatmap;
use crate::timeline::merge::Budget;
use crate::timeline::{Builder, Group, Plot, Role, Slice, Window};
use scopestats_analysis::Job;
use scopestats_model::{Catalog, Kind, Phase, Record, Resource, Run, Sample, Slot, Wrap};
use scopestats_reader::Entry;

/// Threads, one after another in the file, and all that is true of them.
#[derive(Debug, Default)]
struct Trace {
    records: Vec<(Record, [u64; 2])>,
    /// Start, end and depth.
    scopes: Vec<(u64, u64, u32)>,
    spans: Vec<(u64, u64)>,
    /// Each scope's high water, live at exit and allocation.
    exits: Vec<[u64; 3]>,
}

/// A step is a choice of what to do, a pause, and an amount.
fn trace(threads: Vec<Vec<(u8, u64, u64)>>) -> Trace {
    let mut trace = Trace::default();
    for (tid, steps) in (1..).zip(threads) {
        let (mut ts, mut head, mut stack) = (0, 100, Vec::<(u64, [u64; 2])>::new());
        let closing = vec![(2, 1, 0); steps.len()];
        for (choice, pause, amount) in steps.into_iter().chain(closing) {
            (ts, head) = (ts + pause, head + amount % 7);
            let (values, number) = ([head - amount, head], trace.records.len() as u64 + 1);
            let mut write = |phase, depth: usize, ts| {
                let record = Record {
                    depth: depth as u32,
                    tid,
                    ts,
                    number,
                    parent_id: amount % 3 * number / 2,
                    ..Record::new(phase)
                };
                trace.records.push((record, values));
            };
            match choice {
                0 | 1 => {
                    write(Phase::Begin, stack.len(), ts);
                    stack.push((ts, values));
                }
                2 | 3 => {
                    if let Some((start, [tail, first_head])) = stack.pop() {
                        write(Phase::End, stack.len(), ts);
                        trace.scopes.push((start, ts, stack.len() as u32));
                        trace.exits.push([head - tail, amount, head - first_head]);
                    }
                }
                _ => {
                    write(Phase::SpanEnd, 0, ts + amount);
                    write(Phase::SpanBegin, 0, ts);
                    trace.spans.push((ts, ts + amount));
                }
            }
        }
    }
    trace
}

fn traces() -> impl Strategy<Value = Trace> {
    let steps = prop::collection::vec((0..5u8, 0..9u64, 0..99u64), 1..120);
    prop::collection::vec(steps, 1..4).prop_map(trace)
}

fn build(trace: &Trace, mut builder: Builder) -> Group {
    let mut catalog = Catalog::default();
    let (name, kind, unit) = ("heap".to_owned(), Kind::Ring, None);
    let slots = &[Slot {
        resource: catalog
            .intern_resource(&Resource { name, kind, unit })
            .unwrap(),
        kind,
        offset: 0,
        wrap: Wrap::Bits64,
    }];
    for (record, values) in &trace.records {
        let entry = Entry {
            catalog: &catalog,
            record,
            sample: Sample { slots, values },
            rare_keys: None,
        };
        builder.record(&entry).unwrap();
    }
    builder.finish_run(&Run::default(), &catalog).unwrap();
    builder.finish(&Job::default()).groups.remove(0)
}

fn slices(group: &Group, roles: &[Role]) -> Vec<Slice> {
    let rows = group.tracks.iter().flat_map(|track| match &track.plot {
        Plot::Lanes(set) => &set.rows[..],
        _ => &[],
    });
    let wanted = rows.filter(|row| roles.contains(&row.role));
    wanted.flat_map(|row| row.slices.clone()).collect()
}

fn plot<'a>(group: &'a Group, name: &str) -> Option<&'a Plot> {
    group
        .tracks
        .iter()
        .find(|it| it.name == name)
        .map(|it| &it.plot)
}

fn points<'a>(group: &'a Group, name: &str) -> &'a [(u64, f64)] {
    match plot(group, name) {
        Some(Plot::Chart(chart)) => &chart.curves[0].points,
        _ => &[],
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort();
    items
}

proptest! {
    #![proptest_config(super::seeded(40))]

    #[test]
    fn a_window_has_all_that_meets_it(trace in traces(), from in 0..200u64, length in 1..900u64) {
        let (window, to) = (Window::of_times(from..=from + length), from + length);
        let group = build(&trace, Builder::new(window));
        let meets = |it: &(u64, u64)| it.0 <= to && it.1 >= from;
        let found = |roles| sorted(slices(&group, roles).iter().map(|it| (it.start, it.end)));
        let scopes = || trace.scopes.iter().map(|it| (it.0, it.1));
        prop_assert_eq!(found(&[Role::Scopes]), sorted(scopes().filter(meets)));
        prop_assert_eq!(found(&[Role::Lane, Role::Tier]), sorted(trace.spans.iter().copied().filter(meets)));

        let occupancy = group.resources.gauges.first().map(|it| group.resources.occupancy(it));
        for time in group.start..group.end {
            let busy = trace.scopes.iter().filter(|it| it.2 == 0 && (it.0..it.1).contains(&time));
            prop_assert_eq!(value_at(points(&group, "Busy threads"), time), busy.count() as f64);
            let open = trace.spans.iter().filter(|it| (it.0..it.1).contains(&time));
            prop_assert_eq!(value_at(points(&group, "Open spans"), time), open.count() as f64);
            let sampled = trace.records.iter().filter(|it| matches!(it.0.phase, Phase::Begin | Phase::End));
            // After its last sample a resource is not measured, and not drawn.
            if sampled.clone().all(|it| it.0.ts < time) {
                prop_assert!(group.resources.gauges.iter().all(|it| it.end < time));
                continue;
            }
            let level = sampled.filter(|it| it.0.ts <= time).max_by_key(|it| it.0.ts).map(|it| it.1[1] - it.1[0]);
            let drawn = occupancy.as_ref().map_or(0.0, |it| value_at(&it.points, time));
            prop_assert_eq!(drawn, level.unwrap_or(0) as f64);
        }

        let ended: Vec<_> = scopes().filter(|it| (from..=to).contains(&it.1)).collect();
        let (Some(Plot::Heatmap(heatmap)), Some(Plot::Band(band))) = (plot(&group, "Scope durations"), plot(&group, "Scope latency")) else {
            prop_assert!(ended.is_empty());
            return Ok(());
        };
        let frames = heatmap.frames;
        for (frame, counts) in heatmap.counts.iter().enumerate() {
            let durations = sorted(ended.iter().filter(|it| frames.of(it.1) == frame).map(|it| it.1 - it.0));
            let keys = (0..).zip(counts).flat_map(|(key, &count)| vec![key; count as usize]);
            prop_assert_eq!(sorted(keys), sorted(durations.iter().map(|&ns| Heatmap::SCALE.key(ns))));
            let seconds = (frames.start_of(frame + 1) - frames.start_of(frame)) as f64 / 1e9;
            let rate = value_at(points(&group, "Scope throughput"), frames.start_of(frame));
            prop_assert!((rate * seconds - durations.len() as f64).abs() < 1e-6);
            prop_assert_eq!(band.quantiles[frame].is_none(), durations.is_empty());
            for (found, percent) in band.quantiles[frame].iter().flatten().zip([50, 99]) {
                let exact = durations[(durations.len() * percent).div_ceil(100) - 1] as f64;
                prop_assert!((found - exact).abs() <= exact / 100.0);
            }
        }
    }

    #[test]
    fn merging_loses_no_count_no_time_and_no_peak(trace in traces()) {
        let whole = build(&trace, Builder::new(Window::ALL));
        let merged = build(&trace, Builder::with_budgets(Window::ALL, Budget::new(80), Budget::new(100)));
        let all = [Role::Scopes, Role::Lane, Role::Tier];
        for roles in [&all[..1], &all[1..]] {
            let figures = |group| {
                let slices = slices(group, roles);
                let sum = |of: fn(&Slice) -> u64| slices.iter().map(of).sum::<u64>();
                (sum(|it| it.count), sum(|it| it.total), slices.iter().map(|it| it.longest).max())
            };
            prop_assert_eq!(figures(&merged), figures(&whole));
        }
        let (before, after) = (slices(&whole, &all).len(), slices(&merged, &all).len());
        prop_assert!(after <= 80 && (after == before || merged.merged.slices > 0));
        prop_assert!(merged.resources.size() <= 100);

        let width = merged.merged.curves.max(1);
        let peaks = |points: &[(u64, f64)]| {
            let stretches = points.chunk_by(|one, other| one.0 / width == other.0 / width);
            stretches.map(|it| it.iter().map(|point| point.1 as u64).max()).collect::<Vec<_>>()
        };
        for name in ["Busy threads", "Open spans"] {
            prop_assert_eq!(peaks(points(&merged, name)), peaks(points(&whole, name)));
        }
        for (thin, full) in merged.resources.gauges.iter().zip(&whole.resources.gauges) {
            let (ours, theirs) = (merged.resources.occupancy(thin), whole.resources.occupancy(full));
            prop_assert_eq!(peaks(&ours.points), peaks(&theirs.points));
            for figure in 0..3 {
                let largest = trace.exits.iter().map(|it| it[figure]).max();
                prop_assert_eq!(thin.exits.iter().map(|it| it.figures[figure]).max(), largest);
                prop_assert_eq!(Some(thin.by_site[0].1[figure]), largest);
            }
        }
    }
}
