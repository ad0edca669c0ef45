//! What a run's pools add to its health, in words.

use crate::site::describe;
use crate::table::Tone;
use scopestats_analysis::RunStatus;
use scopestats_analysis::ledger::Misuse;
use scopestats_analysis::pools::{FailureRow, Held, LeftHeld, MisuseRow, PoolStatus};
use scopestats_model::units::{count, counted, duration, quantity};
use scopestats_model::{Site, SortRows, is_bytes};

/// Of a longer path, the innermost scopes are shown.
const MAX_PATH_SCOPES: usize = 6;

/// `heap`, or `heap on ring 2`.
pub fn instance(resource: &str, ring: u32) -> String {
    match ring {
        0 => resource.to_owned(),
        _ => format!("{resource} on ring {ring}"),
    }
}

/// Never rounded, since a few bytes decide whether a request fits.
pub fn exact(number: u64, unit: Option<&str>) -> String {
    format!(
        "{}{}",
        count(number),
        if is_bytes(unit) { " B" } else { "" }
    )
}

/// `3 blocks (96 B)`. The size is left out where each block is one unit.
pub fn blocks(held: Held, unit: Option<&str>, is_lower_bound: bool) -> String {
    let size = match unit.filter(|it| !it.is_empty()) {
        _ if is_bytes(unit) => format!(" ({})", exact(held.size, unit)),
        _ if held.size == held.count => String::new(),
        None => format!(" ({} in all)", count(held.size)),
        unit => format!(" ({})", quantity(held.size, unit)),
    };
    let least = if is_lower_bound { "at least " } else { "" };
    format!("{least}{}{size}", counted(held.count, "block"))
}

/// The scopes around the last of `path`, outermost first.
pub fn outer_scopes(path: &[&Site]) -> Option<String> {
    let outer = path
        .split_last()
        .map(|it| it.1)
        .filter(|it| !it.is_empty())?;
    let cut = outer.len().saturating_sub(MAX_PATH_SCOPES);
    let labels = outer[cut..].iter().map(|it| it.title());
    Some(Vec::from_iter((cut > 0).then_some("…").into_iter().chain(labels)).join(" > "))
}

/// Who asked, for how much, and how much there was.
pub fn failure(first: &FailureRow<'_>, capacity: Option<u64>, unit: Option<&str>) -> String {
    let show = |number| exact(number, unit);
    let mut text = describe(first.site);
    text += &outer_scopes(&first.path).map_or(String::new(), |it| format!(", within {it},"));
    text += &format!(
        " asked for {}",
        first.size.map_or("an unknown size".into(), show)
    );
    text += &first
        .ts
        .map_or(String::new(), |ts| format!(" at {}", duration(ts)));
    let of = capacity.map_or(String::new(), |it| format!(" of {}", show(it)));
    let why = |figure| first.unavailable.get(figure).map_or("", String::as_str);
    text + &match (first.free, first.largest_free, first.last_level) {
        (Some(free), Some(largest), _) => format!(
            ", with {}{of} free; the largest free block was {}",
            show(free),
            show(largest)
        ),
        (Some(free), None, _) => format!(
            ", with {}{of} free; the largest free block is unknown, as {}",
            show(free),
            why("largest_free")
        ),
        (None, _, Some(level)) => {
            format!("; the last sample before it had {}{of} in use", show(level))
        }
        (None, _, None) => format!("; how much was free is unknown, as {}", why("free")),
    }
}

/// A line for each instance that refused a request, the earliest first.
pub fn failures(run: &RunStatus<'_>) -> impl Iterator<Item = String> {
    let failed = run
        .pools
        .iter()
        .filter_map(|it| Some((it, it.failures.first.as_ref()?)));
    let mut failed = Vec::from_iter(failed);
    failed.sort_rows_by_key(|(_, first)| first.ts);
    failed.into_iter().map(|(pool, first)| {
        let name = instance(&pool.resource.name, pool.ring);
        let first = failure(first, pool.capacity, pool.resource.unit.as_deref());
        match pool.failures.count {
            1 => format!("{name} failed a request: {first}"),
            all => format!("{name} failed {} requests; first, {first}", count(all)),
        }
    })
}

/// The wrong calls, and the blocks that were left held.
pub fn others(run: &RunStatus<'_>) -> impl Iterator<Item = (Tone, String)> {
    run.pools.iter().flat_map(|pool| {
        let kinds = [Misuse::DoubleFree, Misuse::IdInUse, Misuse::UnknownFree];
        let wrong = kinds.into_iter().filter_map(|kind| misuse(pool, kind));
        let held = pool
            .left_held
            .iter()
            .map(|it| (Tone::Warning, left_held(pool, it)));
        let name = instance(&pool.resource.name, pool.ring);
        (wrong.chain(held)).map(move |(tone, text)| (tone, format!("{name}: {text}")))
    })
}

pub fn misuse_name(kind: Misuse) -> &'static str {
    match kind {
        Misuse::DoubleFree => "double free",
        Misuse::IdInUse => "id used twice",
        Misuse::UnknownFree => "block from before the run",
    }
}

fn misuse(pool: &PoolStatus<'_>, kind: Misuse) -> Option<(Tone, String)> {
    let rows: Vec<&MisuseRow> = pool.misuse.iter().filter(|it| it.kind == kind).collect();
    let calls = rows.iter().fold(0, |sum, it| it.count.saturating_add(sum));
    let (tone, what) = match kind {
        Misuse::DoubleFree => (Tone::Bad, counted(calls, "double free")),
        Misuse::IdInUse => {
            let calls = counted(calls, "allocation");
            (
                Tone::Bad,
                format!("{calls} with the id of a block that was still held"),
            )
        }
        Misuse::UnknownFree => {
            let calls = counted(calls, "free");
            (
                Tone::Warning,
                format!("{calls} of a block that the run did not allocate"),
            )
        }
    };
    Some((
        tone,
        format!("{what}, {}", located(rows.first()?.site, rows.len())),
    ))
}

fn left_held(pool: &PoolStatus<'_>, left: &LeftHeld<'_>) -> String {
    format!(
        "{} still held at the end, {}",
        blocks(
            left.held,
            pool.resource.unit.as_deref(),
            left.is_lower_bound
        ),
        located(left.site, left.sites)
    )
}

fn located(most: &Site, sites: usize) -> String {
    match sites as u64 - 1 {
        0 => format!("by {}", describe(most)),
        more => format!("by {} and {}", describe(most), counted(more, "other site")),
    }
}
