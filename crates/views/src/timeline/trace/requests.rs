//! The requests of an aiperf export, as lanes and as curves of their tokens.

use super::{Window, request_lanes};
use crate::timeline::curves::{Band, Curve, Frames};
use crate::timeline::{Chart, Group, Plot, Track};
use scopestats_model::units::counted;
use scopestats_model::{ABSENT, Request, Requests, Run, present};

const BAND_FRAMES: usize = 240;

/// A start, an end and a weight.
type Interval = (u64, u64, f64);

pub fn group(run: &Run, requests: &Requests, window: &Window) -> Group {
    let mut group = Group {
        title: run.title(),
        ..Group::default()
    };
    let list = &requests.list[..];
    group.tracks = request_lanes::tracks(requests, window);
    if group.tracks.is_empty() {
        (group.notes).push("The run has no requests in this range.".to_owned());
        return group;
    }
    let last = requests.all().map(Request::last_known).max().unwrap_or(0);
    (group.start, group.end) = (window.clamp(0), window.clamp(last));

    let is_endless = |it: &&Request| it.end == ABSENT && it.start <= group.end;
    if let endless @ 1.. = requests.unfinished.iter().filter(is_endless).count() {
        let requests = counted(endless as u64, "request");
        let note = format!("Concurrency leaves out {requests} whose end the export doesn't give.");
        group.notes.push(note);
    }
    let charts = charts(requests, window);
    group.concurrency = charts[0].1.is_some().then_some(group.tracks.len());
    let charts = charts.into_iter();
    let charts = charts.map(|(name, chart)| (name, chart.map(Plot::Chart)));
    let band = band(list, window).map(Plot::Band);
    // A window in which no request starts has no band, and lacks no metric.
    let is_missing = list.iter().all(|it| it.to_first_token_ns == ABSENT);
    let band = (band.is_some() || is_missing).then_some(("Time to first token", band));
    let mut missing = Vec::new();
    for (name, plot) in charts.chain(band) {
        match plot {
            Some(plot) => group.tracks.push(Track::new(name, plot)),
            None => missing.push(name.to_lowercase()),
        }
    }
    if !missing.is_empty() {
        let names = missing.join(", ");
        let note = format!("Unavailable, since no request has the metrics for it: {names}.");
        group.notes.push(note);
    }
    group
}

/// A chart is `None` if no request has what its first curve needs.
fn charts(requests: &Requests, window: &Window) -> [(&'static str, Option<Chart>); 4] {
    let list = &requests.list;
    let each =
        |of: fn(&Request) -> Option<Interval>| list.iter().filter_map(of).collect::<Vec<_>>();
    // A request loads the server until it is cancelled.
    let timed: Vec<_> = requests.all().filter(|it| it.end != ABSENT).collect();
    let open = |of: &[&Request]| of.iter().map(|it| (it.start, it.end, 1.0)).collect();
    let prefill = each(|it| spread(it.start, it.first_token(), present(it.input_tokens)?));
    // The first token belongs to the prefill.
    let decode = each(|it| {
        let tokens = present(it.output_tokens)?.saturating_sub(1);
        spread(it.first_token(), it.end, tokens)
    });
    let mut held = each(|it| Some((it.start, it.end, present(it.input_tokens)? as f64)));
    held.extend(each(|it| {
        Some((it.first_token(), it.end, present(it.output_tokens)? as f64))
    }));

    let chart = |unit: Option<&str>, curves: &[(&str, Vec<Interval>)]| {
        let filled = curves.iter().filter(|(_, it)| !it.is_empty());
        (!curves[0].1.is_empty()).then(|| Chart {
            unit: unit.map(str::to_owned),
            curves: filled.map(|(name, it)| curve(name, it, window)).collect(),
            ..Chart::default()
        })
    };
    let concurrency = [
        ("active", open(&timed)),
        ("idle", pauses(&timed)),
        ("cancelled", open(&timed[list.len()..])),
    ];
    let in_flight = [("all", held), ("new input", new_input(list))];
    let rate = Some("tokens/s");
    [
        ("Concurrency", chart(None, &concurrency)),
        ("Prefill throughput", chart(rate, &[("input", prefill)])),
        ("Decode throughput", chart(rate, &[("output", decode)])),
        ("Tokens in flight", chart(None, &in_flight)),
    ]
}

/// Tokens per second, if any time passed.
fn spread(start: u64, end: u64, tokens: u64) -> Option<Interval> {
    (start < end).then(|| (start, end, tokens as f64 * 1e9 / (end - start) as f64))
}

/// It has a value from the window's start on.
fn curve(name: &str, intervals: &[Interval], window: &Window) -> Curve {
    let clip = |&(start, end, weight): &Interval| (window.clamp(start), window.clamp(end), weight);
    Curve::sum(name, intervals.iter().map(clip)).zero_from(window.clamp(0))
}

/// The requests of each conversation together, by `key` and then by start.
fn by_conversation(mut sorted: Vec<&Request>, key: fn(&Request) -> u64) -> Vec<&Request> {
    sorted.sort_by_key(|it| (it.conversation, key(it), it.start));
    sorted
}

fn are_together(one: &&Request, other: &&Request) -> bool {
    one.conversation == other.conversation
}

/// When a conversation has begun, will go on, and has no request open.
fn pauses(list: &[&Request]) -> Vec<Interval> {
    let mut pauses = Vec::new();
    for turns in by_conversation(list.to_vec(), |it| it.start).chunk_by(are_together) {
        let mut busy_until = turns[0].end;
        for turn in turns {
            if turn.start > busy_until {
                pauses.push((busy_until, turn.start, 1.0));
            }
            busy_until = busy_until.max(turn.end);
        }
    }
    pauses
}

/// What each prefill can't take from the cache. Where the server doesn't say, the cache is taken
/// to hold the previous turn's input.
fn new_input(list: &[Request]) -> Vec<Interval> {
    let mut intervals = Vec::new();
    for turns in by_conversation(list.iter().collect(), |it| it.turn).chunk_by(are_together) {
        let mut previous = 0;
        for turn in turns.iter().filter(|it| it.input_tokens != ABSENT) {
            let cached = present(turn.cached_tokens).unwrap_or(previous);
            let new = turn.input_tokens.saturating_sub(cached);
            intervals.push((turn.start, turn.first_token(), new as f64));
            previous = turn.input_tokens;
        }
    }
    intervals
}

fn band(list: &[Request], window: &Window) -> Option<Band> {
    let is_measured = |it: &&Request| it.to_first_token_ns != ABSENT && window.holds(it.start);
    let mut measured = list.iter().filter(is_measured);
    let last = measured.clone().next_back()?;
    let frames = Frames::new(window.clamp(0), last.start, BAND_FRAMES);
    let mut by_frame = vec![Vec::new(); frames.count];
    for request in &mut measured {
        by_frame[frames.of(request.start)].push(request.to_first_token_ns);
    }
    let quantiles = |mut times: Vec<u64>| {
        times.sort_unstable();
        (!times.is_empty()).then(|| [0.5, 0.99].map(|share| quantile(&times, share)))
    };
    let quantiles = by_frame.into_iter().map(quantiles).collect();
    Some(Band { frames, quantiles })
}

/// Between the two nearest ranks, so that it agrees with aiperf's.
fn quantile(sorted: &[u64], share: f64) -> f64 {
    let rank = share * (sorted.len() - 1) as f64;
    let [below, above] = [rank.floor(), rank.ceil()].map(|it| sorted[it as usize] as f64);
    below + (above - below) * rank.fract()
}
