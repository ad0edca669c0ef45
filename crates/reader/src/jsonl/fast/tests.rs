//! The fast parser against serde_json, on lines that are whole, odd and damaged.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;
use crate::jsonl::{general, pipeline};

const KEYS: &[&str] = &[
    "site",
    "name",
    "file",
    "phase",
    "ring",
    "depth",
    "tid",
    "ts",
    "dur",
    "task_id",
    "span_id",
    "value",
    "unwound",
    "thread",
    "version",
    "total",
    "heap_start",
    "heap_end",
    "t\\u0073",
    "",
    "a_resource_whose_name_is_longer_than_the_window_start",
    "a_resource_whose_name_is_longer_than_the_window_end",
];
const ODD_VALUES: &[&str] = &[
    "null",
    "true",
    "-1",
    "-0",
    "1.0",
    "1e3",
    "1.5",
    "007",
    "00",
    "18446744073709551616",
    "99999999999999999999999999",
    "[1]",
    "{\"ts\":1}",
    "\"\"",
    "\"end\"",
    "\"12\"",
    "\"a\\\"b\"",
    "\"a\\\\\"",
    "\"\\ud800\"",
    "\"é\\u00e9\"",
    "\"\\q\"",
];
const PHASES: &[&str] = &[
    "begin",
    "end",
    "task",
    "span_end",
    "counter",
    "aggregate",
    "other",
];
/// The fast parser declines the last few bytes of a chunk.
const PADDING: [u8; WINDOW] = [b' '; WINDOW];

fn line() -> impl Strategy<Value = Vec<u8>> {
    let number = (any::<u64>(), 0..64u32).prop_map(|(bits, shift)| (bits >> shift).to_string());
    let value = prop_oneof![6 => number, 1 => select(ODD_VALUES).prop_map(str::to_owned)];
    let fields = prop::collection::vec((select(KEYS), value), 0..4);
    let fields = (fields, select(PHASES), "[a-c.:]{0,20}").prop_map(|(mut fields, phase, site)| {
        fields.extend([
            ("site", format!("\"{site}\"")),
            ("phase", format!("\"{phase}\"")),
        ]);
        fields
    });
    let damage = prop_oneof![any::<u8>(), select(&b"\"\\,:{} 0\n\r"[..])];
    let damage = prop::option::weighted(0.3, (any::<Index>(), prop::option::of(damage)));
    (
        fields.prop_shuffle(),
        select(&["", " "][..]),
        select(&["\n", "\r\n"][..]),
        damage,
    )
        .prop_map(|(fields, space, end, damage)| {
            let fields: Vec<_> = fields
                .iter()
                .map(|(key, value)| format!("\"{key}\":{space}{value}"))
                .collect();
            let mut line = format!("{{{}}}{end}", fields.join(&format!(",{space}"))).into_bytes();
            if let Some((place, byte)) = damage {
                let at = place.index(line.len());
                line.splice(at..=at, byte);
            }
            line
        })
}

/// The batch with its own ids replaced by what they stand for.
fn meaning(batch: &Batch) -> Vec<String> {
    let mut cells_start = 0;
    let rows = batch.rows.iter().map(|row| {
        let cells = &batch.cells
            [std::mem::replace(&mut cells_start, row.cells_end) as usize..row.cells_end as usize];
        let cells: BTreeMap<_, _> = cells
            .iter()
            .map(|it| (&batch.keys[it.key as usize], it.value))
            .collect();
        let (site, record) = (
            &batch.sites[row.record.site as usize],
            scopestats_model::Record {
                site: 0,
                ..row.record
            },
        );
        format!(
            "{} {site:?} {record:?} {cells:?} {:?}",
            row.line, row.rare_keys
        )
    });
    rows.chain(batch.other_lines.iter().map(|other| format!("{other:?}")))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn it_agrees_with_serde_json(lines in prop::collection::vec(line(), 1..60)) {
        let text = [&lines.concat()[..], b"\n", &PADDING].concat();
        let (mut fast, mut plain) = (Batch::default(), Batch::default());
        pipeline::parse(&text, &mut fast);
        for line in text.split(|&byte| byte == b'\n') {
            general::line(line, &mut plain);
            plain.lines += 1;
        }
        prop_assert_eq!(meaning(&fast), meaning(&plain));
    }
}

#[test]
fn it_takes_the_lines_that_recorders_write() {
    for line in [
        "{\"site\":\"a.c:1\",\"name\":\"a \\\"b\\\"\",\"phase\":\"task\",\"task_id\":18446744073709551615}\n",
        "{\"heap_end\": 12345678, \"phase\": \"end\", \"site\": \"(unknown):0\"}\r\n",
    ] {
        let text = [line.as_bytes(), &PADDING].concat();
        assert_eq!(
            Parser::new(&text).line(0, &mut Batch::default()),
            Some(line.len()),
            "{line}"
        );
    }
}
