//! What a user should hear when a run stops.

use std::collections::BTreeSet;

use super::checkpoint::Checkpoint;
use crate::config::{Filter, FilterEntry, Level, Location, Settings};
use crate::ring::catalog::{self, Item, Role};
use crate::ring::{Misuse, RingFile};

const SUGGESTIONS: usize = 3;
const UNDECLARED_HOOKS: usize = 16;
/// Finding the nearest sites takes a pass over all of them, so only so many entries get it.
const ENTRIES_WITH_SUGGESTIONS: usize = 16;

pub fn closing_warnings(
    file: &RingFile,
    checkpoint: &Checkpoint,
    settings: &Settings,
) -> Vec<String> {
    let header = file.header();
    let dropped = if checkpoint.error.is_some() {
        0
    } else {
        checkpoint.dropped
    };
    let counts = [
        (
            dropped,
            "records dropped (the trace's \"dropped\" lines say where and why)",
        ),
        (
            checkpoint.excess_values,
            "samples with more values than are declared",
        ),
        (
            header.misuse(Misuse::UnmatchedEnd),
            "ends without an open scope on their thread",
        ),
        (
            header.misuse(Misuse::TooDeep),
            "scopes nested more than 4096 deep",
        ),
        (
            header.misuse(Misuse::BadArgument),
            "hook calls with a NULL pointer, with an undeclared pool or past a limit",
        ),
    ];
    let counts = counts.into_iter().filter(|&(count, _)| count > 0);
    let counts = counts.map(|(count, what)| format!("{what}: {count}"));
    let filters = [("filter", &settings.filter), ("exclude", &settings.exclude)];
    // One that was replaced had less time to match.
    let filters = &filters[usize::from(checkpoint.changes.filters > 0)..];
    let unmatched = (filters.iter()).flat_map(|&it| unmatched_entries(file, it, settings.level));
    let advice = undeclared_resources(file).chain(unmatched);
    counts.chain(advice).collect()
}

fn items(file: &RingFile, role: Role) -> impl Iterator<Item = Item> {
    let mut catalog = catalog::Reader::default();
    std::iter::from_fn(move || catalog.next(file)).filter(move |item| item.role == role)
}

fn undeclared_resources(file: &RingFile) -> impl Iterator<Item = String> {
    items(file, Role::Undeclared)
        .take(UNDECLARED_HOOKS)
        .map(|item| {
            let hook = label(item.location());
            format!("the hook at {hook} ran before that name was declared with SCOPESTATS_POOL")
        })
}

fn unmatched_entries(
    file: &RingFile,
    (option, filter): (&str, &Filter),
    level: Level,
) -> Vec<String> {
    let at_level = if level == Level::Basic {
        " at level basic"
    } else {
        ""
    };
    if filter.entries().is_empty() {
        return Vec::new();
    }
    let scopes: Vec<_> = items(file, Role::Scope).collect();
    let ran = || scopes.iter().map(Item::location);
    let is_unmatched =
        |entry: &&FilterEntry| !ran().chain([Location::ROOT]).any(|at| entry.matches(at));
    let describe = |(number, entry): (usize, &FilterEntry)| {
        let warning = format!(
            "{option} entry {:?} matched no scope that ran{at_level}",
            entry.text
        );
        if number >= ENTRIES_WITH_SUGGESTIONS || scopes.is_empty() {
            return warning;
        }
        let ranked: BTreeSet<_> = ran().map(|at| (distance(entry, at), label(at))).collect();
        let nearest: Vec<_> = ranked
            .into_iter()
            .take(SUGGESTIONS)
            .map(|(_, label)| label)
            .collect();
        format!("{warning}; the nearest are {}", nearest.join(", "))
    };
    filter
        .entries()
        .iter()
        .filter(is_unmatched)
        .enumerate()
        .map(describe)
        .collect()
}

/// Lines away, in the entry's own file first; or for a name, how many edits away.
fn distance(entry: &FilterEntry, at: Location) -> (bool, usize) {
    match &entry.lines {
        Some(lines) if entry.file.is_none() || entry.matches_file(at) => (
            false,
            at.line
                .abs_diff(at.line.clamp(*lines.start(), *lines.end())) as usize,
        ),
        _ => {
            let edits =
                |text: &str, to: &[u8]| strsim::levenshtein(text, &String::from_utf8_lossy(to));
            let to_file = entry.file.as_ref().map(|file| edits(file, at.basename()));
            (
                true,
                edits(&entry.text, at.name).min(to_file.unwrap_or(usize::MAX)),
            )
        }
    }
}

fn label(at: Location) -> String {
    let [file, name] = [at.basename(), at.name].map(String::from_utf8_lossy);
    format!("{}:{} {name:?}", file.escape_debug(), at.line)
}
