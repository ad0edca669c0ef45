//! The requests of an aiperf export, as lanes of conversations and curves of their tokens.

use super::Window;
use crate::timeline::curves::{Band, Curve, Frames};
use crate::timeline::{Chart, Detail, Ending, Group, LaneSet, Plot, Slice, Track, Values, packing};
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
    if !list.iter().any(|it| window.meets(it.start, it.end)) {
        let note = match list {
            [] => "No request ran to its end.",
            _ => "The run has no requests in this range.",
        };
        group.notes.push(note.to_owned());
        return group;
    }
    let last = list.iter().map(|it| it.end).max().unwrap_or(0);
    (group.start, group.end) = (window.clamp(0), window.clamp(last));

    let lanes = Plot::Lanes(lanes(requests, window));
    group.tracks.push(Track::new("Requests", lanes));
    group.concurrency = Some(group.tracks.len());
    let charts = charts(list, window).into_iter();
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

fn lanes(requests: &Requests, window: &Window) -> LaneSet {
    let numbered = (1..).zip(&requests.list);
    let (ids, shown): (Vec<u64>, Vec<&Request>) =
        (numbered.filter(|(_, it)| window.meets(it.start, it.end))).unzip();
    let member = |(index, request): (usize, &&Request)| {
        let slice = Slice {
            ending: match request.error {
                Some(_) => Ending::Failed,
                None => Ending::Whole,
            },
            id: ids[index],
            detail: index as u32,
            ..Slice::new(request.start, request.end, request.site)
        };
        (slice, request.conversation)
    };
    let members: Vec<_> = shown.iter().enumerate().map(member).collect();

    // A conversation that is its own root is a cycle of one, which ends the walk.
    let conversations = &requests.conversations;
    let above: Vec<_> = (conversations.values().map(|it| it.root.or(it.parent))).collect();
    let id_of = |index: u32| conversations.get_index(index as usize).map(|it| &it.0[..]);
    let parent_of = |it: &Request| id_of(conversations[it.conversation as usize].parent?);

    let numbers = |unit: &str, of: fn(&Request) -> u64| {
        let each = (shown.iter()).map(|it| present(of(it)).map_or(f64::NAN, |it| it as f64));
        Values::Numbers(each.collect(), Some(unit.to_owned()))
    };
    let turns = Values::Ids(shown.iter().map(|it| it.turn).collect());
    let details = [
        ("conversation", texts(&shown, |it| id_of(it.conversation))),
        ("first token", numbers("ns", |it| it.to_first_token_ns)),
        ("turn", turns),
        ("parent", texts(&shown, parent_of)),
        ("input", numbers("tokens", |it| it.input_tokens)),
        ("cached", numbers("tokens", |it| it.cached_tokens)),
        ("output", numbers("tokens", |it| it.output_tokens)),
        ("error", texts(&shown, |it| it.error.as_deref())),
    ];
    let detail = |(name, values): (&str, _)| Detail {
        name: name.to_owned(),
        values,
    };
    LaneSet {
        rows: packing::pack(&members, &packing::roots(&above)),
        tid: None,
        details: details.map(detail).into(),
        strand: Some(0),
        lead: Some(1),
    }
}

fn texts<'a>(shown: &[&'a Request], of: impl Fn(&'a Request) -> Option<&'a str>) -> Values {
    let each = shown.iter().map(|it| of(it).unwrap_or_default().to_owned());
    Values::Texts(each.collect())
}

/// A chart is `None` if no request has what its first curve needs.
fn charts(list: &[Request], window: &Window) -> [(&'static str, Option<Chart>); 4] {
    let each =
        |of: fn(&Request) -> Option<Interval>| list.iter().filter_map(of).collect::<Vec<_>>();
    let active = each(|it| Some((it.start, it.end, 1.0)));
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
        let curves = curves.iter().take_while(|(_, it)| !it.is_empty());
        let curves: Vec<_> = curves.map(|(name, it)| curve(name, it, window)).collect();
        (!curves.is_empty()).then(|| Chart {
            unit: unit.map(str::to_owned),
            curves,
            limit: None,
        })
    };
    let concurrency = [("active", active), ("idle", pauses(list))];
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
fn by_conversation(list: &[Request], key: fn(&Request) -> u64) -> Vec<&Request> {
    let mut sorted: Vec<_> = list.iter().collect();
    sorted.sort_by_key(|it| (it.conversation, key(it)));
    sorted
}

fn are_together(one: &&Request, other: &&Request) -> bool {
    one.conversation == other.conversation
}

/// When a conversation has begun, will go on, and has no request open.
fn pauses(list: &[Request]) -> Vec<Interval> {
    let mut pauses = Vec::new();
    for turns in by_conversation(list, |it| it.start).chunk_by(are_together) {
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
    for turns in by_conversation(list, |it| it.turn).chunk_by(are_together) {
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
