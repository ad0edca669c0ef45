//! `swim-lane`, judged by its pixels.

use std::fs;
use std::ops::Range;

use serde_json::json;
use tiny_skia::Pixmap;

use crate::aiperf::{export, request, with};
use crate::support::*;

/// The first two colours of bars, and the first one before a request's first token.
const BARS: [u32; 2] = [0x8db7f2, 0xf5b971];
const PREFILL: u32 = 0xd1e2fa;
const CURVE: u32 = 0x2f6fde;
const RED: u32 = 0xd02a2a;
const RAMP: u32 = 0x9a4fd0;

struct Picture(Pixmap);

impl Picture {
    fn of(input: &str, options: &str) -> Self {
        Self::in_folder(&Folder::with(&[("run", input)]), &format!("run {options}"))
    }

    fn in_folder(folder: &Folder, arguments: &str) -> Self {
        let command = format!("swim-lane {arguments}");
        assert_eq!(
            folder.scopestats(command.trim_end()).text(),
            "swim_lane.png\n"
        );
        Self(Pixmap::load_png(folder.path("swim_lane.png")).unwrap())
    }

    fn is(&self, x: u32, y: u32, colour: u32) -> bool {
        let pixel = self.0.pixel(x, y).unwrap();
        [0, pixel.red(), pixel.green(), pixel.blue()] == colour.to_be_bytes()
    }

    /// From the first pixel of this colour in each line to the last, where there are `least`.
    fn lines(&self, colour: u32, least: usize) -> impl Iterator<Item = (u32, Range<u32>)> {
        (0..self.0.height()).filter_map(move |y| {
            let found: Vec<_> = (0..self.0.width())
                .filter(|&x| self.is(x, y, colour))
                .collect();
            (found.len() >= least).then(|| (y, found[0]..found[found.len() - 1] + 1))
        })
    }

    /// The top and the extent of the highest bar. A legend's samples are too short to count.
    fn bar(&self, colour: u32) -> Option<(u32, Range<u32>)> {
        self.lines(colour, 150).next()
    }

    /// The first upright line.
    fn marker(&self, colour: u32) -> Option<u32> {
        self.markers(colour).next()
    }

    /// Each column of pixels that has an upright line.
    fn markers(&self, colour: u32) -> impl Iterator<Item = u32> {
        let height = move |x| {
            (0..self.0.height())
                .filter(|&y| self.is(x, y, colour))
                .count()
        };
        (0..self.0.width()).filter(move |&x| height(x) > 100)
    }
}

#[track_caller]
fn assert_near(found: u32, expected: u32) {
    assert!(found.abs_diff(expected) <= 4, "{found}, not {expected}");
}

/// One from 0 to 10 ms, and another from 5 to 20.
fn two_requests() -> String {
    export(&[request(5, 20), request(0, 10)])
}

#[test]
fn overlapping_requests_take_two_lanes_and_are_pale_until_their_first_token() {
    let picture = Picture::of(&two_requests(), "");
    let [(_, prefill), (upper, first), (lower, second)] =
        [PREFILL, BARS[0], BARS[1]].map(|it| picture.bar(it).unwrap());
    let at = |ms: f64| prefill.start + (f64::from(second.end - prefill.start) * ms / 20.0) as u32;
    assert_near(first.start, at(2.5));
    assert_near(first.end, at(10.0));
    assert_near(second.start, at(7.5));
    assert!(lower > upper + 30);

    let (_, highest) = picture.bar(CURVE).unwrap();
    assert_near(highest.start, at(5.0));
    assert_near(highest.end, at(10.0));
}

#[test]
fn the_target_concurrency_is_drawn_at_its_level() {
    let [peak, above] = ["-c 2", "-c 4"].map(|it| Picture::of(&two_requests(), it));
    assert!(Picture::of(&two_requests(), "").bar(RED).is_none());
    let top = |picture: &Picture, colour| picture.bar(colour).unwrap().0;
    assert_near(top(&peak, RED), top(&peak, CURVE));
    assert!(top(&above, RED) + 50 < top(&above, CURVE));
    assert!(
        Picture::of(TRACE, "-c 9").lines(RED, 150).count()
            > Picture::of(TRACE, "").lines(RED, 150).count()
    );
}

#[test]
fn the_ramp_comes_from_the_flag_or_else_from_the_file_beside_the_export() {
    let phases = json!({"input_config": {"phases": [
        {"exclude_from_results": true, "concurrency_ramp": {"duration": 0.001}},
        {},
        {"concurrency_ramp": {"duration": 0.01}},
    ]}});
    let older = json!({"input_config": {"loadgen": {"concurrency_ramp_duration": 0.01}}});
    let draw = |settings: &str, arguments| {
        let folder = Folder::with(&[
            ("profile_export.jsonl", &two_requests()),
            ("profile_export_aiperf.json", settings),
        ]);
        Picture::in_folder(&folder, arguments)
    };
    for (settings, arguments) in [
        (phases.to_string(), "."),
        (older.to_string(), "."),
        (older.to_string().replace("0.01", "0.002"), ". --ramp 0.01"),
        ("torn".to_owned(), ". --ramp 10ms"),
    ] {
        let picture = draw(&settings, arguments);
        let (_, first) = picture.bar(BARS[0]).unwrap();
        assert_near(picture.marker(RAMP).unwrap(), first.end);
    }
    assert_eq!(draw("{}", ". --ramp 60").marker(RAMP), None);

    // The axis grows to hold the benchmark's end.
    let width = |settings| draw(settings, ".").bar(BARS[1]).unwrap().1.len() as u32;
    assert_near(
        width(r#"{"benchmark_duration":{"avg":0.025}}"#),
        width("{}") * 4 / 5,
    );
}

#[test]
fn every_trigger_is_marked() {
    let latest = [2000, 5000, 8000].map(|ts| json!({"reason": "slow", "ts": ts}));
    let scope =
        |phase, ts| json!({"site": "a.c:1", "phase": phase, "depth": 0, "tid": 1, "ts": ts});
    let lines = [
        json!({"version": 6, "scopestats": 1, "complete": true, "_left_out": {"flight": 9}, "settings": {"mode": "flight"}}),
        scope("begin", 0),
        scope("end", 10_000),
        json!({"site": "a.c:1", "phase": "aggregate", "_triggers": {"latest": latest, "fired": 3, "suppressed": 0}}),
    ];
    let picture = Picture::of(&lines.map(|it| format!("{it}\n")).concat(), "");
    let mut columns = Vec::from_iter(picture.markers(RAMP));
    columns.dedup_by(|next, kept| *next - *kept < 9);
    assert_eq!(columns.len(), 3);
}

#[test]
fn a_band_of_durations_is_not_flattened_by_a_slow_one() {
    const P99: u32 = 0xe07b12;
    // The slow one's frame is apart, so only the others can make a long line.
    let scopes = |dur: u64| {
        let ends = (1..=1000).map(|at| (at * 100_000, if at % 2 == 0 { dur } else { 10 }));
        let lines = ends.chain([(200_000_000, 50_000_000)]).map(|(end, dur)| {
            [("begin", end - dur), ("end", end)]
                .map(|(phase, ts)| {
                    format!("{}\n", json!({"site": "a.c:1", "phase": phase, "ts": ts}))
                })
                .concat()
        });
        Picture::of(&lines.collect::<String>(), "")
    };
    let [lower, higher] = [1000, 50_000].map(|dur| scopes(dur).bar(P99).unwrap().0);
    assert!(higher + 20 < lower, "{higher}, {lower}");
}

#[test]
fn a_failed_request_and_a_scope_left_open_are_marked() {
    let failed = with(request(0, 10), "error", json!({"code": 500}));
    let open = r#"{"site":"a.c:1","phase":"begin"}"#;
    for input in [&export(&[failed])[..], open] {
        assert!(Picture::of(input, "").lines(RED, 2000).count() >= 2);
    }
}

#[test]
fn real_files_are_drawn() {
    for name in [
        "aiperf/single_turn_c4.jsonl",
        "aiperf/cancellations_old_schema.jsonl",
        "simpler/pa_heap5120_fatal.jsonl",
    ] {
        let Some(text) = shared(name) else { return };
        let picture = Picture::of(&text, "");
        assert!(
            picture.bar(BARS[0]).and(picture.bar(CURVE)).is_some(),
            "{name}"
        );
    }
}

#[test]
fn odd_runs_are_drawn() {
    let child_of = |id, parent| {
        let line = with(request(0, 0), "metadata/x_correlation_id", json!(id));
        with(line, "metadata/parent_correlation_id", json!(parent))
    };
    let cancelled = with(request(0, 1), "metadata/was_cancelled", json!(true));
    let endless = with(cancelled.clone(), "metadata/request_end_ns", json!(null));
    let lines: Vec<_> = TRACE.split_inclusive('\n').collect();
    for (input, has_bar) in [
        (lines[0].to_owned(), false),
        (export(&[cancelled]), true),
        (export(&[endless]), true),
        (lines[..2].concat(), true),
        (
            export(&[
                child_of("a", "b"),
                child_of("b", "a"),
                child_of("\0\n", "gone"),
            ]),
            true,
        ),
        (edited("\"ts\":10", "\"ts\":1844674407370955"), true),
    ] {
        let picture = Picture::of(&input, "-c 1 --ramp 0");
        assert_eq!(picture.0.height() > 400, has_bar, "{input}");
    }
}

#[test]
fn what_has_no_room_is_named_and_viewers_can_open_the_picture() {
    let counter = |it| {
        format!(
            "{}\n",
            json!({"site": "a.c:1", "name": format!("c{it}"), "phase": "counter", "value": 1, "ts": 5})
        )
    };
    let counters = TRACE.to_owned() + &(0..200).map(counter).collect::<String>();
    let crowd = export(&vec![request(0, 10); 5000]);
    for (input, warning) in [(counters, "more tracks; --html has them"), (crowd, "")] {
        let folder = Folder::with(&[("run", &input)]);
        assert_has(&folder.scopestats("swim-lane run -o a.png").stderr, warning);
        assert!(Pixmap::load_png(folder.path("a.png")).unwrap().height() <= 16_384);
    }
}

#[test]
fn an_unreadable_run_is_reported_and_the_rest_are_drawn() {
    let folder = Folder::with(&[("good", &two_requests()), ("bad", "<html>")]);
    for command in ["swim-lane", "report"] {
        let outcome = folder.scopestats(&format!("{command} bad good absent"));
        assert_has(
            &outcome.stderr,
            "bad: not a scopestats trace: it is HTML; left out",
        );
        outcome.fails(1, "2 runs could not be read");
    }
    let picture = Picture(Pixmap::load_png(folder.path("swim_lane.png")).unwrap());
    assert!(picture.bar(BARS[1]).is_some() && folder.path("report.html").exists());

    folder
        .scopestats("swim-lane bad -o none.png")
        .fails(1, "it is HTML");
    assert!(!folder.path("none.png").exists());
}

#[test]
fn html_writes_the_reports_page_beside_the_picture() {
    let folder = Folder::with(&[("run", &two_requests()), ("in.html", TRACE)]);
    let printed = folder
        .scopestats("swim-lane run -c 3 -o a.png --html")
        .text();
    assert_eq!(printed, "a.png\na.html\n");
    folder.scopestats("report run -c 3").text();
    let [own, report] = ["a.html", "report.html"].map(|it| fs::read(folder.path(it)).unwrap());
    assert!(own == report);

    (folder.scopestats("swim-lane in.html -o in.png --html")).fails(1, "it is an input");
    for (options, message) in [
        ("-o a.svg", "ends in .png"),
        ("-o - --html", "needs a file name"),
        ("-c 0", "--concurrency"),
        ("--ramp soon", "a number of seconds"),
    ] {
        (folder.scopestats(&format!("swim-lane run {options}"))).fails(2, message);
    }
}

#[test]
fn a_pool_is_stacked_by_holder_and_its_failure_is_marked() {
    let picture = Picture::of(&crate::export_pools::trace(), "");
    let (_, run) = picture.bar(BARS[0]).unwrap();
    let x = |ts: u32| run.start + (run.end - run.start) * (ts - 100) / 900;
    let height = |colour, x| {
        (0..picture.0.height())
            .filter(|&y| picture.is(x, y, colour))
            .count() as u32
    };
    // The larger holder has the first colour that no scope has. It grows from 20 to 50.
    let [early, late] = [350, 450].map(|ts| height(BARS[1], x(ts)));
    assert_near(late, early * 5 / 2);
    assert!(height(RED, x(500)) > height(RED, x(450)) + 20);
}
