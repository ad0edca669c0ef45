//! What is written is read back, and what is damaged is refused.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::shape::{Kind, MAX_DEPTH};
use scopestats_model::{ABSENT, Phase, Record, Site, SiteId};

const TAG: &str = "clé";
const WIDTHS: [usize; 3] = [0, 7, 64];

/// A record with its group's keys, its values and its thread's name.
type Whole = (Record, Vec<(String, u64)>, Option<Vec<u8>>);

#[derive(Default)]
struct Found {
    keys: [Vec<String>; MAX_GROUPS],
    records: Vec<Whole>,
    lines: Vec<Vec<u8>>,
}

impl Consumer for Found {
    fn add_site(&mut self, site: Site) -> SiteId {
        site.label().parse().unwrap_or(SiteId::MAX)
    }

    fn add_resource(&mut self, _: usize, name: &str) -> u16 {
        name.parse().unwrap_or(u16::MAX)
    }

    fn set_keys(&mut self, group: usize, keys: &[&str]) {
        self.keys[group] = keys.iter().map(|&key| key.into()).collect();
    }

    fn record(&mut self, item: Item<'_>) {
        let values = (self.keys[item.group].iter().cloned()).zip(item.values.iter().copied());
        assert_eq!(item.tag == TAG, item.record.phase == Phase::Tag);
        let name = item.thread_name.map(Vec::from);
        self.records.push((*item.record, values.collect(), name));
    }

    fn line(&mut self, line: &[u8]) {
        self.lines.push(line.into());
    }
}

fn keys(group: usize) -> impl Iterator<Item = String> {
    (0..WIDTHS[group]).map(move |index| format!("k{group}_{index}"))
}

fn writer() -> Writer {
    let mut writer = Writer::default();
    for number in 0..3 {
        writer.add_site(number as u32, &Site::named(&number.to_string()));
        writer.set_keys(number, keys(number).collect());
        writer.set_resource(number, &number.to_string());
    }
    writer
}

fn add(writer: &mut Writer, record: Record, group: usize, values: &[u64], name: Option<&[u8]>) {
    writer.record(Item {
        group,
        values,
        thread_name: name,
        tag: TAG,
        ..Item::bare(&record)
    });
}

fn finish(writer: &mut Writer) -> Vec<u8> {
    let mut bytes = Vec::new();
    writer.finish(|blocks| bytes.extend(blocks));
    bytes
}

/// Also holds each header to its block's records.
fn read(mut bytes: &[u8]) -> Found {
    let (mut decoder, mut found) = (Decoder::default(), Found::default());
    while !bytes.is_empty() {
        let (block, before) = (Block::at(bytes).unwrap(), found.records.len());
        decoder.decode(&block, &mut found).unwrap();
        let records = || found.records[before..].iter().map(|it| it.0);
        let counted = records().filter(|it| it.phase != Phase::Dropped);
        assert_eq!(block.records(), counted.count() as u64);
        let times = || records().map(|it| it.ts).filter(|&ts| ts != ABSENT);
        let span = times().min().zip(times().max());
        assert_eq!(block.span(), span.map(|(first, last)| first..=last));
        bytes = &bytes[block.bytes.len()..];
    }
    found
}

fn any_number() -> impl Strategy<Value = u64> + Clone {
    prop_oneof![0..3u64, 65_530..65_540u64, any::<u64>(), Just(ABSENT)]
}

/// A record of any kind, its group, its values and its thread's name.
fn any_record() -> impl Strategy<Value = (Record, usize, Vec<u64>, Option<Vec<u8>>)> {
    let place = (
        0..3u32,
        0..3usize,
        prop_oneof![0..3u32, 0..MAX_DEPTH],
        0..2u32,
    );
    let values = prop::collection::vec(any_number(), 0..70);
    let name = prop::option::weighted(0.1, prop::collection::vec(any::<u8>(), 0..=64));
    let numbers = prop::array::uniform7(any_number());
    let kinds = Kind::Begin as u64..=Kind::Tag as u64;
    (kinds, place, numbers, values, name).prop_map(|(kind, place, numbers, values, name)| {
        let (kind, (site, group, depth, ring)) = (Kind::numbered(kind).unwrap(), place);
        let [tid, ts, dur, number, parent_id, size, seq] = numbers;
        let mut it = kind.blank().unwrap();
        (it.site, it.ring, it.tid, it.ts) = (site, ring * 255, tid, ts);
        if kind.has_depth() {
            it.depth = depth;
        } else if kind.is_of_pools() {
            (it.resource, it.seq) = (group as u16, seq);
        }
        match kind {
            Kind::Begin | Kind::Tag => {}
            Kind::End | Kind::Unwound => it.dur = dur,
            Kind::SpanBegin => (it.number, it.parent_id) = (number, parent_id),
            Kind::Alloc => (it.number, it.size) = (number, size),
            Kind::Resize => (it.number, it.parent_id, it.size) = (number, parent_id, size),
            Kind::Failed => it.size = size,
            Kind::Waited => (it.size, it.dur) = (size, dur),
            _ => it.number = number,
        }
        (it, group, values, name)
    })
}

fn bare_leaves(
    writer: &mut Writer,
    begin: &Record,
    times: impl ExactSizeIterator<Item = [u64; 2]>,
) {
    writer.leaves(
        Item::bare(begin),
        times.map(|it| it.map(|ts| (ts, &[][..]))),
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn records_of_every_kind_read_back(records in prop::collection::vec(any_record(), 1..40)) {
        let (mut writer, mut expected) = (writer(), Vec::new());
        for (record, group, values, name) in records {
            add(&mut writer, record, group, &values, name.as_deref());
            expected.push((record, keys(group).zip(values.clone()).collect(), name));
            if record.phase == Phase::Begin && record.ts < 1 << 63 {
                let dur = record.tid % (1 << 20);
                bare_leaves(&mut writer, &record, [[record.ts, record.ts + dur]; 3].into_iter());
                let end = Record { phase: Phase::End, ts: record.ts + dur, dur, ..record };
                expected.extend([record, end].repeat(3).into_iter().map(|it| (it, Vec::new(), None)));
                let later = Vec::from_iter(values.iter().map(|value| value / 2));
                let ends = [(record.ts, &values[..]), (end.ts, &later)];
                writer.leaves(Item { group, values: &values, ..Item::bare(&record) }, [ends; 20].into_iter());
                for (it, values) in [(record, &values), (end, &later)].repeat(20) {
                    expected.push((it, keys(group).zip(values.clone()).collect(), None));
                }
            }
        }
        prop_assert_eq!(read(&finish(&mut writer)).records, expected);
    }
}

fn begin(ts: u64) -> Record {
    Record {
        ts,
        depth: 0,
        ..Record::new(Phase::Begin)
    }
}

#[test]
fn a_block_ends_before_any_of_its_limits() {
    let (mut writer, long) = (writer(), vec![b'x'; 100_000]);
    for tid in 0..20_000 {
        add(
            &mut writer,
            Record { tid, ..begin(tid) },
            0,
            &[],
            Some(b"name"),
        );
        bare_leaves(&mut writer, &begin(0), [[tid, tid + 1]].into_iter());
    }
    let first = begin(0);
    (0..3_000).for_each(|ts| add(&mut writer, begin(ts), 2, &[0; 64], None));
    let wide = Item {
        group: 2,
        values: &[0; 64],
        ..Item::bare(&first)
    };
    let ends = [(0, &[1 << 62; 64][..]), (1, &[0; 64])];
    writer.leaves(wide, [ends; 1000].into_iter());
    writer.leaves(wide, [[ends[1]; 2]; 2000].into_iter());
    bare_leaves(
        &mut writer,
        &begin(0),
        (0..40_000).map(|at: u32| [u64::from(at) << 40, 0]),
    );
    (0..20).for_each(|_| writer.line(&long));
    let found = read(&finish(&mut writer));
    assert_eq!(
        (found.records.len(), found.lines),
        (149_000, vec![long; 20])
    );
}

#[test]
fn recursion_takes_no_more_room_than_a_loop() {
    let mut writer = writer();
    let (down, up) = (0..MAX_DEPTH, (0..MAX_DEPTH).rev());
    let scope = |phase, depth: u32, ts: u32| Record {
        phase,
        depth,
        dur: (ts - depth).into(),
        ..begin(ts.into())
    };
    down.for_each(|depth| add(&mut writer, scope(Phase::Begin, depth, depth), 0, &[], None));
    up.for_each(|depth| add(&mut writer, scope(Phase::End, depth, 5000), 0, &[], None));
    assert!(finish(&mut writer).len() < 3 * 2 * MAX_DEPTH as usize);
}

#[test]
fn no_changed_bit_and_no_cut_goes_unnoticed() {
    let mut writer = writer();
    add(&mut writer, begin(5), 1, &[1, 2, 3], Some(b"main"));
    let good = finish(&mut writer);
    for bit in 0..good.len() * 8 {
        let mut bad = good.clone();
        bad[bit / 8] ^= 1 << (bit % 8);
        assert!(Block::at(&bad).is_err(), "{bit}");
        assert!(matches!(Block::at(&good[..bit / 8]), Err(Fault::Short(_))));
    }
}

#[test]
fn absurd_sizes_and_later_versions_are_refused_from_the_header() {
    let mut writer = writer();
    add(&mut writer, begin(5), 0, &[], None);
    let good = finish(&mut writer);
    let with = |place: usize, byte| {
        let mut block = good.clone();
        block[place] = byte;
        seal(&mut block);
        Block::at(&block).err()
    };
    assert_eq!(with(12, VERSION + 1), Some(Fault::Newer(VERSION + 1)));
    assert_eq!([with(16, 0xff), with(22, 1)], [Some(Fault::TooLarge); 2]);
    let endless = [&good[..8], &[0xff; 5]].concat();
    assert_eq!(Block::at(&endless).err(), Some(Fault::TooLarge));
}
