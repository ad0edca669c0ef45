//! The compact format. The tests of kills, full disks and folders also run with it.

use std::fs;
use std::io::Write;

use serde_json::Value;

use crate::harness::{Folder, assert_contains};
use crate::trace::{Trace, number};

const TRACE: &str = "scope_stats/scope_stats.compact";
const LINE_1: usize = 28 << 10;

/// A finished run of 80,002 records.
fn recorded() -> (Folder, Vec<u8>) {
    let folder = Folder::new();
    let arguments = "lives 20000 --scope-stats-format compact";
    folder.profiled("compact.c", arguments).succeed();
    let bytes = fs::read(folder.join(TRACE)).unwrap();
    (folder, bytes)
}

/// The summary of a file with these bytes, without its name, and the warnings.
fn summary_of(folder: &Folder, bytes: &[u8]) -> (Value, String) {
    fs::write(folder.join("copy"), bytes).unwrap();
    let outcome = folder.cli("summary copy --json").succeed();
    let summary = serde_json::from_str(&outcome.stdout).unwrap();
    (summary, outcome.stderr)
}

fn steps(summary: &Value) -> u64 {
    let mut scopes = summary["scopes"].as_array().unwrap().iter();
    number(scopes.find(|it| it["name"] == "step").unwrap(), "count")
}

/// Where each block starts.
fn blocks(bytes: &[u8]) -> Vec<usize> {
    memchr::memmem::find_iter(bytes, b"\xffS\0B").collect()
}

#[test]
fn the_same_ring_file_gives_the_same_lines_and_answers_in_both_formats() {
    let small_rings = "--scope-stats-ring-size 64K --scope-stats-overflow drop";
    for flags in ["", "--scope-stats-clock none", small_rings] {
        let (jsonl, compact) = (Folder::new(), Folder::new());
        let arguments = format!("every_kind --scope-stats-task {flags}");
        jsonl.profiled("compact.c", &arguments).succeed();
        fs::create_dir(compact.join("scope_stats")).unwrap();
        fs::copy(jsonl.trace_path(), compact.join(TRACE)).unwrap();
        fs::copy(jsonl.rings_path(), compact.rings_path()).unwrap();
        for folder in [&jsonl, &compact] {
            folder.cli("recover .").succeed();
        }

        let expected = fs::read_to_string(jsonl.trace_path()).unwrap();
        let exported = compact.cli("export . --format jsonl -o -").succeed().stdout;
        assert!(exported == expected, "{flags}");
        let size = fs::metadata(compact.join(TRACE)).unwrap().len() as usize;
        assert!((size - LINE_1) * 10 < expected.len() - LINE_1, "{size}");
        let kinds = "begin end task span_begin span_end alloc free resize failed waited counter \
                     tag unwound thread file";
        for kind in kinds.split(' ') {
            assert_contains(&expected, &format!("\"{kind}\""));
        }
        assert_eq!(expected.contains("ring_full"), flags == small_rings);

        for command in ["summary . --json --view tree", "export . --format csv -o -"] {
            let [expected, found] = [&jsonl, &compact].map(|it| it.cli(command).succeed().stdout);
            let found = found.replace(".compact", ".jsonl");
            assert!(found == expected, "{command} {flags}");
        }
    }
}

#[test]
fn it_is_read_while_it_is_written() {
    let folder = Folder::new();
    let arguments = "lives 20000 --scope-stats-format compact";
    let mut host = folder.profiled("compact.c", arguments).spawn_ready();
    let outcome = folder.cli("summary . --json").succeed();
    assert_eq!(
        steps(&serde_json::from_str(&outcome.stdout).unwrap()),
        40_000
    );
    assert_eq!(outcome.stderr, "");
    host.finish();
    assert_eq!(folder.list("scope_stats"), ["scope_stats.compact"]);
    let trace = folder.trace();
    trace.assert_whole();
    assert_eq!(trace.sequence_lengths(), [40_000; 2]);
}

#[test]
fn it_reads_the_same_when_compressed_piped_or_joined() {
    let (folder, bytes) = recorded();
    assert!(bytes.len() - LINE_1 < 4 * 80_000, "{}", bytes.len());
    let expected = summary_of(&folder, &bytes);
    assert_eq!((steps(&expected.0), &expected.1[..]), (40_000, ""));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&bytes).unwrap();
    let gzip = gzip.finish().unwrap();
    let lines = folder.cli("export . --format jsonl -o -").succeed().stdout;
    for copy in [
        &gzip,
        &zstd::encode_all(&*bytes, 1).unwrap(),
        lines.as_bytes(),
    ] {
        assert_eq!(summary_of(&folder, copy), expected);
    }

    let mut piped = folder.cli("export - --format jsonl -o -").spawn();
    let (mut input, gzip) = (piped.child.stdin.take().unwrap(), &gzip);
    std::thread::scope(|scope| {
        // It may fill the pipe of its output before it has read all of this.
        scope.spawn(move || input.write_all(gzip).unwrap());
        assert!(piped.finish().stdout == lines);
    });
    let joined = [&bytes, lines.as_bytes(), &bytes].concat();
    assert_eq!(steps(&summary_of(&folder, &joined).0), 120_000);

    fs::remove_file(folder.join(TRACE)).unwrap();
    fs::write(folder.join("scope_stats/scope_stats.compact.gz"), gzip).unwrap();
    assert_contains(&folder.cli("summary .").succeed().stdout, "40,000");
}

#[test]
fn damage_costs_only_the_blocks_that_it_touches_and_is_reported() {
    let (folder, bytes) = recorded();
    let starts = blocks(&bytes);
    let (second, last) = (starts[1], starts[starts.len() - 1]);
    let records_at = |at: usize| u64::from(u16::from_le_bytes([bytes[at + 13], bytes[at + 14]]));
    let changed = |at: usize, byte: u8| {
        let mut bytes = bytes.clone();
        bytes[at] ^= byte;
        bytes
    };
    for (damaged, block, reason) in [
        (bytes[..bytes.len() - 1].to_vec(), last, "is cut short"),
        (bytes[..last + 6].to_vec(), last, "is cut short"),
        (changed(second + 40, 1), second, "has a wrong checksum"),
        (changed(second + 9, 0x80), second, "has a wrong checksum"),
        (changed(second + 11, 0x7f), second, "claims more than"),
    ] {
        let (_, warnings) = summary_of(&folder, &damaged);
        assert_contains(&warnings, &format!("starts a block that {reason}"));
        assert_eq!(warnings.lines().count(), 1, "{warnings}");
        let lines = folder.cli("export copy --format jsonl -o -").succeed();
        let lines = lines.stdout.lines().count() as u64;
        assert_eq!(lines - 1 + records_at(block), 80_002, "{reason}");
    }

    let torn_then_whole = [&bytes[..second + 30], &bytes].concat();
    assert!(steps(&summary_of(&folder, &torn_then_whole).0) >= 40_000);
}

#[test]
fn damage_to_the_last_block_spares_the_totals_after_it() {
    let folder = Folder::new();
    let flags = "--scope-stats-format compact --scope-stats-mode flight --scope-stats-keep 64K";
    (folder.profiled("flight.c", &format!("slow_request {flags}")))
        .env("SCOPESTATS_TRIGGER", "request>20ms")
        .succeed();
    let bytes = fs::read(folder.join(TRACE)).unwrap();
    let whole = summary_of(&folder, &bytes).0;
    assert_eq!(whole["counters"]["served"], 7);
    let last = blocks(&bytes).pop().unwrap();
    // Its length, and then its checksum.
    for at in [last + 10, last + 4] {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1;
        let (summary, warnings) = summary_of(&folder, &damaged);
        assert_eq!(warnings.lines().count(), 1, "{warnings}");
        assert_eq!(summary["scopes"], whole["scopes"]);
        assert_eq!(summary["counters"], whole["counters"]);
    }
}

#[test]
fn a_block_of_a_later_version_asks_for_an_upgrade() {
    let (folder, mut bytes) = recorded();
    let starts = blocks(&bytes);
    let block = &mut bytes[starts[1]..starts[2]];
    block[12] = 2;
    let mut checksum = flate2::Crc::new();
    checksum.update(&block[8..]);
    block[4..8].copy_from_slice(&checksum.sum().to_le_bytes());
    fs::write(folder.join(TRACE), bytes).unwrap();
    let outcome = folder.cli("summary .").run();
    assert_eq!(outcome.status.code(), Some(1));
    assert_contains(&outcome.stderr, "compact format version 2, newer than");
}

#[test]
fn runs_in_either_format_move_each_other_aside_and_never_share_a_name() {
    let folder = Folder::new();
    let launch = |format| {
        let launch = folder.profiled("compact.c", "lives 1");
        launch.env("SCOPESTATS_FORMAT", format).env("PMI_RANK", "3")
    };
    for (before, now) in [("", "jsonl"), ("jsonl", "compact"), ("compact", "compact")] {
        launch(now).succeed();
        let name = |format| [format!("scope_stats.rank3.{format}")];
        assert_eq!(folder.list("scope_stats"), name(now));
        assert!(before.is_empty() || folder.list("scope_stats.old") == name(before));
    }

    let folder = Folder::new();
    for format in ["compact", "jsonl"] {
        let arguments = format!("lives 1 --scope-stats-job one --scope-stats-format {format}");
        folder.profiled("compact.c", &arguments).succeed();
    }
    let names = folder.list("scope_stats");
    assert!(names.len() == 2 && !names.contains(&"scope_stats.jsonl".into()));
    let summary = folder.cli("summary . --json").succeed().stdout;
    assert_eq!(steps(&serde_json::from_str(&summary).unwrap()), 4);
}

#[test]
fn summary_mode_stays_jsonl() {
    let folder = Folder::new();
    let arguments = "lives 1 --scope-stats-format compact --scope-stats-mode summary";
    folder.profiled("compact.c", arguments).succeed();
    let exported = folder.cli("export . --format jsonl -o -").succeed().stdout;
    assert!(exported == fs::read_to_string(folder.join("scope_stats/scope_stats.jsonl")).unwrap());
}

#[test]
fn a_range_of_lines_has_the_records_that_a_table_has() {
    let (folder, _) = recorded();
    let all = Trace::read(&folder.join(TRACE));
    let [from, to] = [20_000, 30_000].map(|at| number(all.threads()[&1][at], "ts"));
    let inside = |line: &&Value| (from..=to).contains(&number(line, "ts"));
    let export = |format| {
        let command = format!("export . --format {format} --from {from}ns --to {to}ns -o -");
        folder.cli(&command).succeed().stdout
    };
    let lines = export("jsonl");
    let found = (lines.lines().skip(1)).map(|it| serde_json::from_str::<Value>(it).unwrap());
    assert!(found.eq(all.lines.iter().filter(inside).cloned()));
    assert_eq!(lines.lines().count(), export("csv").lines().count());
}
