//! Random histories, against a model that copies all the blocks after every call.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::instance::MOST_HOLDERS;
use crate::{Accumulator, Job, Query, Summary, Totals, write_aggregates};
use scopestats_model::{
    ABSENT, Catalog, Kind, Meta, Phase, PoolOp, Record, Resource, Run, Sample, Site, SiteId,
};

const SITES: u32 = 4;
const THREADS: usize = 3;

/// By path, the blocks and their size.
type Holders = BTreeMap<Vec<SiteId>, [u64; 2]>;
/// A thread, what it does, two ids, a size and a site.
type Step = (usize, u8, u64, u64, u64, SiteId);

#[derive(Default)]
struct History {
    threads: [Vec<Record>; THREADS],
    /// After each call, its time and who held what.
    moments: Vec<(u64, Holders)>,
    /// Places in `moments`.
    failures: Vec<usize>,
    wrong_calls: u64,
}

fn size(holders: &Holders) -> u64 {
    holders.values().map(|it| it[1]).sum()
}

/// The host frees only what it has once allocated, but may do so twice, and may use an id twice.
fn history(steps: &[Step]) -> History {
    let mut history = History::default();
    let mut stacks: [Vec<SiteId>; THREADS] = Default::default();
    let (mut blocks, mut known) = (BTreeMap::new(), BTreeSet::<u64>::new());
    for (ts, &(thread, action, id, new_id, size, site)) in (0..).zip(steps) {
        let stack = &mut stacks[thread];
        let mut record = Record {
            tid: thread as u64 + 1,
            ts,
            site,
            ..Record::new(Phase::Begin)
        };
        if action < 4 {
            match stack.pop_if(|_| action < 2) {
                Some(site) => (record.phase, record.site) = (Phase::End, site),
                None => stack.push(site),
            }
            record.depth = (stack.len() - usize::from(record.phase == Phase::Begin)) as u32;
            history.threads[thread].push(record);
            continue;
        }
        let mut path = stack.clone();
        path.extend((stack.last() != Some(&site)).then_some(site));
        let is_held = blocks.contains_key(&id);
        let op = match action {
            4 => PoolOp::Failed,
            5 if !is_held && known.contains(&id) => PoolOp::Free,
            6 => PoolOp::Alloc,
            7..=9 if is_held => PoolOp::Resize,
            10..=14 if is_held => PoolOp::Free,
            _ if is_held => PoolOp::Waited,
            _ => PoolOp::Alloc,
        };
        let is_wrong = match op {
            PoolOp::Alloc => blocks.insert(id, (path, size)).is_some(),
            PoolOp::Free => blocks.remove(&id).is_none(),
            PoolOp::Resize => {
                let (path, _) = blocks.remove(&id).unwrap();
                blocks.insert(new_id, (path, size)).is_some()
            }
            PoolOp::Failed | PoolOp::Waited => false,
        };
        known.extend(blocks.keys());
        history.wrong_calls += u64::from(is_wrong);
        let seq = history.moments.len();
        history
            .failures
            .extend((op == PoolOp::Failed).then_some(seq));
        let mut holders = Holders::new();
        for (path, size) in blocks.values() {
            let held = holders.entry(path.clone()).or_default();
            *held = [held[0] + 1, held[1] + size];
        }
        history.moments.push((ts, holders));
        (record.phase, record.seq, record.dur) = (Phase::Pool(op), seq as u64, 1);
        (record.number, record.parent_id, record.size) = (id, new_id, size);
        history.threads[thread].push(record);
    }
    history
}

impl History {
    /// The records as a collector might write them: a batch from one thread at a time.
    fn file(&self, batches: &[(usize, usize)]) -> Vec<Record> {
        let mut threads = self.threads.each_ref().map(|it| it.iter().copied());
        let rest = (0..THREADS).map(|thread| (thread, usize::MAX));
        let mut file = Vec::new();
        for (thread, count) in batches.iter().copied().chain(rest) {
            file.extend(threads[thread].by_ref().take(count));
        }
        file
    }

    /// The holders at the peak and at the end of the window, and at its first failure.
    fn answers(&self, window: &RangeInclusive<u64>) -> (Holders, Holders, Option<Holders>) {
        let before = self.moments.iter().rfind(|it| it.0 < *window.start());
        let start = before.map(|it| it.1.clone()).unwrap_or_default();
        let inside = self.moments.iter().filter(|it| window.contains(&it.0));
        let all = Vec::from_iter([&start].into_iter().chain(inside.map(|it| &it.1)));
        let peak = all.iter().rev().max_by_key(|it| size(it)).unwrap();
        let mut failures = self.failures.iter().map(|&it| &self.moments[it]);
        let failure = failures.find(|it| window.contains(&it.0));
        (
            (*peak).clone(),
            all[all.len() - 1].clone(),
            failure.map(|it| it.1.clone()),
        )
    }
}

fn site(id: SiteId) -> Site {
    Site::named(&id.to_string())
}

fn catalog() -> Catalog {
    let mut catalog = Catalog::default();
    (0..SITES).for_each(|id| _ = catalog.intern_site(site(id)));
    let (name, kind, unit) = ("heap".into(), Kind::Pool, None);
    catalog.intern_resource(&Resource { name, kind, unit });
    catalog
}

fn read(mut accumulator: Accumulator, records: &[Record]) -> Accumulator {
    records
        .iter()
        .for_each(|it| accumulator.add(it, Sample::default()));
    accumulator
}

/// The pool's row, in a run that made `total` records.
fn row(totals: Totals, total: usize) -> Value {
    let resources = json!([{"name": "heap", "kind": "pool"}]);
    let meta = json!({"scopestats": 2, "complete": true, "total": total, "resources": resources});
    let meta = Some(Meta::new(meta.as_object().unwrap().clone()));
    let (mut job, catalog) = (Job::default(), catalog());
    job.add(
        Run {
            meta,
            ..Run::default()
        },
        totals,
    );
    json!(Summary::of(&job, &catalog, &Query::default()).pools[0])
}

fn number(site: &Value) -> SiteId {
    site["name"]
        .as_str()
        .map_or(0, |name| name.parse().unwrap())
}

fn holders(list: &Value) -> Option<Holders> {
    let paths = list
        .as_array()?
        .iter()
        .flat_map(|it| it["paths"].as_array().unwrap());
    Some(Holders::from_iter(paths.map(|it| {
        let path = it["path"].as_array().unwrap().iter().map(number);
        (
            path.collect(),
            ["count", "size"].map(|key| it[key].as_u64().unwrap()),
        )
    })))
}

fn wrong_calls(row: &Value) -> u64 {
    let rows = row["misuse"].as_array().unwrap().iter();
    rows.map(|it| it["count"].as_u64().unwrap()).sum()
}

/// Each figure is true, or is marked as a lower bound and is one, or is unavailable.
fn check_honesty(row: &Value, history: &History) -> Result<(), TestCaseError> {
    let (peak, live, at_failure) = history.answers(&(0..=ABSENT));
    let is_bound = |owner: &Value, figure| owner["lower_bounds"][figure].is_string();
    let is_true = |found: &Holders, truth: &Holders, is_bound| match is_bound {
        true => (found.iter()).all(|(path, held)| {
            truth
                .get(path)
                .is_some_and(|it| held[0] <= it[0] && held[1] <= it[1])
        }),
        false => found == truth,
    };
    let found = holders(&row["holders"]).unwrap();
    prop_assert_eq!(&row["peak"], size(&found));
    match is_bound(row, "peak") {
        true => {
            let mut moments = history.moments.iter();
            prop_assert!(found.is_empty() || moments.any(|it| is_true(&found, &it.1, true)));
        }
        false => prop_assert_eq!(found, peak),
    }
    match holders(&row["live"]) {
        Some(found) => prop_assert!(is_true(&found, &live, is_bound(row, "live")), "{row}"),
        None => prop_assert!(row["unavailable"]["live"].is_string()),
    }
    let (first, failures) = (&row["failures"]["first"], &row["failures"]["count"]);
    if let Some(found) = holders(&first["holders"]) {
        let truth = history
            .moments
            .iter()
            .find(|it| first["ts"] == it.0)
            .unwrap();
        prop_assert!(
            is_true(&found, &truth.1, is_bound(first, "holders")),
            "{row}"
        );
        prop_assert!(is_bound(first, "holders") || Some(found) == at_failure);
    }
    let counts = [failures.as_u64().unwrap(), wrong_calls(row)];
    let truth = [history.failures.len() as u64, history.wrong_calls];
    prop_assert!(counts[0] <= truth[0] && counts[1] <= truth[1], "{row}");
    prop_assert!(is_bound(row, "counts") || counts == truth, "{row}");
    Ok(())
}

/// What a reader has once it has read the lines that summary mode would save of `totals`.
fn restored(totals: &Totals) -> Accumulator {
    let (mut lines, mut accumulator) = (Vec::new(), Accumulator::default());
    write_aggregates(&mut lines, totals, &catalog()).unwrap();
    for line in serde_json::Deserializer::from_slice(&lines).into_iter::<Value>() {
        let line = line.unwrap();
        let record = Record {
            site: number(&line),
            ..Record::new(Phase::Aggregate)
        };
        for (key, value) in line.as_object().unwrap() {
            let aggregate = (key.clone(), value.to_string());
            accumulator
                .restore(&record, &aggregate, |_| Some(0))
                .unwrap();
        }
    }
    accumulator
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = (0..THREADS, 0..20u8, 1..9u64, 1..9u64, 0..50u64, 0..SITES);
    prop::collection::vec(step, 0..120)
}

fn batches() -> impl Strategy<Value = Vec<(usize, usize)>> {
    prop::collection::vec((0..THREADS, 1..8usize), 0..30)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 100, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_whole_trace_gives_exact_figures_in_any_window(
        steps in steps(), batches in batches(), from in 0..100u64, length in 0..100u64,
    ) {
        let history = history(&steps);
        let file = history.file(&batches);
        for window in [0..=ABSENT, from..=from + length] {
            let totals = read(Accumulator::within(window.clone()), &file).finish();
            let row = row(totals, file.len());
            let found = (
                holders(&row["holders"]).unwrap(),
                holders(&row["live"]).unwrap(),
                holders(&row["failures"]["first"]["holders"]),
            );
            prop_assert_eq!(found, history.answers(&window));
            prop_assert_eq!(&row["lower_bounds"], &Value::Null);
            prop_assert!(window != (0..=ABSENT) || wrong_calls(&row) == history.wrong_calls);
        }
    }

    #[test]
    fn missing_calls_never_give_a_false_figure(
        steps in steps(), batches in batches(), lost in prop::collection::vec(0..100u64, 1..5),
    ) {
        let history = history(&steps);
        let mut file = history.file(&batches);
        let total = file.len();
        file.retain(|it| !lost.contains(&it.seq));
        check_honesty(&row(read(Accumulator::default(), &file).finish(), total), &history)?;
    }

    #[test]
    fn a_save_at_any_record_and_the_records_after_it_give_the_same_figures(
        steps in steps(), batches in batches(), at in any::<prop::sample::Index>(),
    ) {
        let history = history(&steps);
        // In the order of the calls no call waits, so a save loses nothing.
        let in_order = Vec::from_iter(steps.iter().map(|step| (step.0, 1)));
        for file in [history.file(&batches), history.file(&in_order)] {
            let (before, after) = file.split_at(at.index(file.len() + 1));
            let host = read(Accumulator::default().with_bounded_pools(), before);
            let found = row(read(restored(&host.snapshot()), after).finish(), file.len());
            check_honesty(&found, &history)?;
            if host.waiting_calls() == 0 {
                prop_assert_eq!(found, row(read(host, after).finish(), file.len()));
            }
        }
    }
}

/// If each new peak visited every holder, this would take 20 billion steps.
#[test]
fn a_staircase_of_holders_is_added_up_past_their_limit() {
    let sites = 2 * MOST_HOLDERS as u32 + 10;
    let mut accumulator = Accumulator::default();
    for site in 0..sites {
        let (seq, number) = (site.into(), site.into());
        let alloc = Record::new(Phase::Pool(PoolOp::Alloc));
        accumulator.add_pool_call(&Record {
            site,
            seq,
            number,
            size: 2,
            ..alloc
        });
    }
    let pool = &accumulator.finish().pools[0];
    let (figures, holdings) = (&pool.whole, &pool.whole.holdings);
    assert_eq!(
        (figures.peak, holdings.len()),
        (2 * u64::from(sites), 2 * MOST_HOLDERS + 1)
    );
    let at_peak = |index| figures.at_peak(&holdings[index]).size;
    assert_eq!([0, holdings.len() - 1].map(at_peak), [2, 20]);
    assert_eq!(pool.gaps.merged, MOST_HOLDERS as u64 + 10);
}
