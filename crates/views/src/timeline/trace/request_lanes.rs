//! The requests of an aiperf export, as bars.

use super::Window;
use crate::timeline::packing::{self, NodeSpan};
use crate::timeline::{Detail, Ending, LaneSet, Plot, Role, Row, Slice, Track, Trees, Values};
use scopestats_model::units::count;
use scopestats_model::{ABSENT, Request, Requests, present};

/// The unfinished requests have a track of their own, so that the others lie where aiperf puts them.
pub fn tracks(requests: &Requests, window: &Window) -> Vec<Track> {
    let tracks = [unfinished(requests, window), finished(requests, window)];
    tracks.into_iter().flatten().collect()
}

fn is_shown(request: &Request, window: &Window) -> bool {
    window.meets(request.start, request.last_known())
}

/// `index` is its place among those of its track.
fn slice(request: &Request, index: u32) -> Slice {
    Slice {
        ending: match request.error {
            _ if request.is_cancelled => Ending::Cancelled,
            Some(_) => Ending::Failed,
            None => Ending::Whole,
        },
        detail: index,
        ..Slice::new(request.start, request.last_known(), request.site)
    }
}

fn finished(requests: &Requests, window: &Window) -> Option<Track> {
    let numbered = (1..).zip(&requests.list);
    let (ids, shown): (Vec<u64>, Vec<&Request>) =
        numbered.filter(|(_, it)| is_shown(it, window)).unzip();
    let member = |((index, id), it): (_, &&Request)| {
        (
            Slice {
                id,
                ..slice(it, index)
            },
            it.conversation,
        )
    };
    let members: Vec<_> = (0..).zip(ids).zip(&shown).map(member).collect();

    // A conversation that is its own root is a cycle of one, which ends the walk.
    let conversations = || requests.conversations.values();
    let above: Vec<_> = conversations().map(|it| it.root.or(it.parent)).collect();
    let roots = packing::roots(&above);
    let set = LaneSet {
        rows: packing::pack(&members, &roots),
        tid: None,
        details: details(requests, &shown),
        strand: Some(0),
        lead: Some(1),
        trees: Some(Trees {
            nodes: shown.iter().map(|it| it.conversation).collect(),
            parents: conversations().map(|it| it.parent.or(it.root)).collect(),
            roots,
        }),
    };
    (!shown.is_empty()).then(|| Track::new("Requests", Plot::Lanes(set)))
}

fn unfinished(requests: &Requests, window: &Window) -> Option<Track> {
    let shown: Vec<_> = (requests.unfinished.iter().filter(|it| is_shown(it, window))).collect();
    let what = match shown.iter().filter(|it| it.is_cancelled).count() {
        _ if shown.is_empty() => return None,
        0 => "failed, end unknown",
        cancelled if cancelled == shown.len() => "cancelled",
        _ => "cancelled or failed",
    };
    let (mut timed, mut starts) = (Vec::<NodeSpan>::new(), Vec::new());
    for (index, request) in (0..).zip(&shown) {
        match request.end {
            ABSENT => starts.push(slice(request, index)),
            _ => timed.push((slice(request, index), index)),
        }
    }
    let mut rows = packing::pack(&timed, &Vec::from_iter(0..shown.len() as u32));
    rows.extend((!starts.is_empty()).then_some(Row {
        role: Role::Starts,
        slices: starts,
    }));
    let set = LaneSet {
        rows,
        details: details(requests, &shown),
        strand: Some(0),
        ..LaneSet::default()
    };
    let name = format!("{} {what}", count(shown.len() as u64));
    Some(Track::new(name, Plot::Lanes(set)))
}

/// `viewer/report/requests/` knows them by these names.
fn details(requests: &Requests, shown: &[&Request]) -> Vec<Detail> {
    let conversations = &requests.conversations;
    let id_of = |index: u32| conversations.get_index(index as usize).map(|it| &it.0[..]);
    let parent_of = |it: &Request| id_of(conversations[it.conversation as usize].parent?);
    let numbers = |unit: &str, of: fn(&Request) -> Option<u64>| {
        let each = shown
            .iter()
            .map(|it| of(it).map_or(f64::NAN, |it| it as f64));
        Values::Numbers(each.collect(), Some(unit.to_owned()))
    };
    let decode = |it: &Request| {
        present(it.to_first_token_ns)
            .and(present(it.end))
            .map(|end| end - it.first_token())
    };
    let details = [
        ("conversation", texts(shown, |it| id_of(it.conversation))),
        (
            "first token",
            numbers("ns", |it| present(it.to_first_token_ns)),
        ),
        ("decode", numbers("ns", decode)),
        (
            "turn",
            Values::Ids(shown.iter().map(|it| it.turn).collect()),
        ),
        ("parent", texts(shown, parent_of)),
        ("input", numbers("tokens", |it| present(it.input_tokens))),
        ("cached", numbers("tokens", |it| present(it.cached_tokens))),
        ("output", numbers("tokens", |it| present(it.output_tokens))),
        ("error", texts(shown, |it| it.error.as_deref())),
        ("x_request_id", texts(shown, |it| it.id.as_deref())),
        (
            "conversation_id",
            texts(shown, |it| it.dataset_id.as_deref()),
        ),
    ];
    let detail = |(name, values): (&str, _)| Detail {
        name: name.to_owned(),
        values,
    };
    details.map(detail).into()
}

fn texts<'a>(shown: &[&'a Request], of: impl Fn(&'a Request) -> Option<&'a str>) -> Values {
    let each = shown.iter().map(|it| of(it).unwrap_or_default().to_owned());
    Values::Texts(each.collect())
}
