//! The first part of a summary: how each run ended, and where.

use std::io::{self, Write};

use crate::pool_notes;
use crate::site::describe;
use crate::table::{Style, Table, Tone};
use scopestats_analysis::{
    Evidence, LastLevel, MAX_WAITING_SPANS, OpenScope, RunStatus, Stack, State, Status,
    TELLING_FULLNESS,
};
use scopestats_model::Requests;
use scopestats_model::units::{amount, count, counted, duration, quantity, usage};

/// Of a deeper stack, the innermost scopes are shown.
const MAX_STACK_ROWS: usize = 16;

/// Only line 1 tells of a fatal, or of all drops.
fn is_unsure(status: &Status<'_>) -> bool {
    (status.runs.iter()).any(|run| run.fatal.is_none() || run.has_unknown_counts)
}

pub fn verdict(status: &Status<'_>) -> (Tone, &'static str) {
    let has_no_fault =
        |run: &RunStatus| faults(run).is_empty() && !run.pools.iter().any(|pool| pool.has_fault());
    let is_running = |run: &RunStatus| run.state == State::Running;
    let has_failures = |run: &RunStatus| run.requests.is_some_and(|it| it.failed > 0);
    let may_hide_faults =
        |run: &RunStatus| run.has_unknown_counts || run.pools.iter().any(|it| it.may_hide_leaks);
    match status.healthy {
        true if status.runs.iter().any(has_failures) => (Tone::Warning, "requests failed"),
        true if status.runs.iter().any(may_hide_faults) => (Tone::Warning, "no fault seen"),
        true if status.runs.iter().all(|run| run.requests.is_some()) => {
            (Tone::Good, "no request failed")
        }
        true if is_unsure(status) => (Tone::Plain, "no fault seen"),
        true => (Tone::Good, "healthy"),
        false if !status.runs.iter().all(has_no_fault) => (Tone::Bad, "UNHEALTHY"),
        false if status.runs.iter().any(is_running) => (Tone::Warning, "still running"),
        false => (Tone::Warning, "blocks still held"),
    }
}

pub fn facts(status: &Status<'_>) -> String {
    let mut facts = vec![counted(status.records, "record")];
    let durations = status.runs.iter().filter_map(|run| run.duration_ns);
    facts.extend(durations.max().map(duration));
    if status.dropped > 0 || !is_unsure(status) {
        facts.push(format!("{} dropped", count(status.dropped)));
    }
    match &status.runs[..] {
        [run] => facts.extend(run.program.map(str::to_owned)),
        runs => facts.push(format!("{} runs", runs.len())),
    }
    let whole = status.part.map_or("", |_| "the whole run: ");
    format!("{whole}{}", facts.join(", "))
}

/// How a run ended, to follow its name.
pub fn ending(run: &RunStatus<'_>) -> &'static str {
    match run.state {
        State::Running => "is still running",
        State::Died | State::Recovered => "died",
        _ if run.fatal == Some(true) => "ended with a fatal error",
        State::Complete => "stopped cleanly",
        State::Unmarked => "was read to its end",
        State::CutShort => "was cut short",
    }
}

pub fn notes(run: &RunStatus<'_>) -> Vec<(Tone, String)> {
    let failures = pool_notes::failures(run).map(|text| (Tone::Bad, text));
    failures.chain(other_notes(run)).collect()
}

fn other_notes(run: &RunStatus<'_>) -> Vec<(Tone, String)> {
    let faults = faults(run).into_iter().map(|text| (Tone::Bad, text));
    let remarks = remarks(run).into_iter().map(|text| (Tone::Warning, text));
    let selection = (run.selection_note.iter()).map(|note| {
        (
            Tone::Plain,
            format!("the totals are the whole run's; {note}"),
        )
    });
    faults
        .chain(pool_notes::others(run))
        .chain(remarks)
        .chain(selection)
        .collect()
}

pub fn write(out: &mut dyn Write, status: &Status<'_>, style: Style) -> io::Result<()> {
    let (tone, verdict) = verdict(status);
    writeln!(
        out,
        "{} {} ({})",
        style.paint(Tone::Strong, "Health:"),
        style.paint(tone, verdict),
        style.paint(Tone::Plain, &facts(status))
    )?;

    let prefix = |run: &RunStatus| match status.runs.len() {
        ..=1 => String::new(),
        _ => format!("{}: ", run.label),
    };
    for run in &status.runs {
        for text in pool_notes::failures(run) {
            style.note(out, Tone::Bad, &(prefix(run) + &text))?;
        }
    }
    for index in status.worst_first() {
        let run = &status.runs[index];
        let prefix = prefix(run);
        for (tone, text) in other_notes(run) {
            style.note(out, tone, &format!("{prefix}{text}"))?;
        }
        let stacks = status.stacks(index);
        for stack in &stacks {
            // With one thread there is no choice to explain.
            let why = evidence(stack, run).filter(|_| stacks.len() > 1);
            write_stack(out, &prefix, run.state, stack.scopes, why, style)?;
        }
        if !run.healthy && !run.last_levels.is_empty() {
            style.heading(out, &format!("{prefix}Last levels"))?;
            write_levels(out, &run.last_levels, style)?;
        }
    }
    Ok(())
}

/// Why a run is not healthy.
fn faults(run: &RunStatus<'_>) -> Vec<String> {
    let mut faults = Vec::new();
    if run.fatal == Some(true) {
        faults.push(format!(
            "fatal: {}",
            run.fatal_reason.unwrap_or("no reason was given")
        ));
    }
    faults.extend(
        run.error
            .map(|error| format!("the trace could not be written whole: {error}")),
    );
    if run.dropped > 0 {
        faults.push(format!(
            "{} dropped, so counts and peaks may be too low",
            counted(run.dropped, "record")
        ));
    }
    if run.has_unknown_counts {
        faults.push("line 1 has no final counts, so a fatal and lost records may be hidden".into());
    }
    if run.may_lack_pools {
        faults.push("some of the totals are damaged, so failures and leaks may be hidden".into());
    }
    let lacks_totals = run.selection_note.is_some() && run.missing > 0;
    if lacks_totals && run.state != State::Running {
        faults.push(format!(
            "the totals lack {}, so counts and peaks may be too low",
            counted(run.missing, "record")
        ));
    }
    match run.state {
        State::CutShort if lacks_totals => {}
        State::Complete | State::Unmarked | State::Running => {}
        State::Died => {
            faults.push("the process died; `scopestats recover` adds its last records".into())
        }
        State::Recovered => {
            faults.push("the process died, and its last records were recovered".into())
        }
        State::CutShort if run.missing > 0 => {
            faults.push(format!(
                "the file lacks {} that line 1 counts",
                counted(run.missing, "record")
            ));
        }
        State::CutShort if run.has_unknown_counts => {}
        State::CutShort if run.fatal.is_none() => {
            faults.push("the input is cut short, or the run was".into())
        }
        State::CutShort => faults.push("the run was cut short, with no clean stop".into()),
    }
    faults
}

/// What is worth knowing, but leaves a run healthy.
fn remarks(run: &RunStatus<'_>) -> Vec<String> {
    let mut remarks = Vec::new();
    if let Some(requests) = run.requests {
        remarks.extend(request_remarks(requests));
    } else if run.fatal.is_none() && !run.has_unknown_counts {
        remarks.push("no metadata line, so a fatal, drops and capacities are unknown".to_owned());
    }
    remarks.extend(run.control_notes.iter().map(|&note| note.to_owned()));
    remarks.extend(run.exclude_note.clone());
    remarks.extend(run.last_seen.iter().take(MAX_STACK_ROWS).map(|scope| {
        let (thread, site) = (thread_of(scope), with_tag(scope));
        format!("at the last save {thread}was inside {site}; no later record of it was recovered")
    }));
    if let Some(ns) = run.waited_ns.filter(|&ns| ns > 0) {
        remarks.push(format!(
            "threads waited {} on full rings; see --scope-stats-ring-size",
            duration(ns)
        ));
    }
    for (kind, &calls) in run.misuse.iter().filter(|(_, calls)| **calls > 0) {
        remarks.push(format!("misuse: {kind} in {}", counted(calls, "call")));
    }
    remarks.extend(run.last_levels.iter().filter_map(reversal));
    let tallies = [
        (run.skipped_lines, "damaged line", "skipped"),
        (
            run.unknown_phase_records,
            "record",
            "of an unknown phase skipped",
        ),
        (run.unwound, "scope", "unwound, as by longjmp"),
        (run.unpaired, "begin or end record", "without the other"),
        (run.unpaired_spans, "span record", "without the other half"),
    ];
    for (number, noun, what) in tallies.into_iter().filter(|(number, ..)| *number > 0) {
        remarks.push(format!("{} {what}", counted(number, noun)));
    }
    if run.evicted_spans > 0 {
        remarks.push(format!(
            "more than {} were open at once, so the oldest at the sites with the most \
             were given up untimed: {}",
            counted(MAX_WAITING_SPANS as u64, "span"),
            counted(run.evicted_spans, "record"),
        ));
    }
    remarks
}

fn reversal(level: &LastLevel<'_>) -> Option<String> {
    let ring = level.ring.filter(|_| level.reversed > 0)?;
    Some(format!(
        "{} on ring {ring} reads as empty in {} whose head is behind the tail; \
         pass released, then allocated, both cumulative",
        level.resource,
        counted(level.reversed, "record")
    ))
}

fn request_remarks(requests: &Requests) -> impl Iterator<Item = String> {
    let tallies = [
        (requests.failed, "failed"),
        (requests.cancelled, "cancelled, and left out of the timings"),
    ];
    let of = counted(requests.measured, "request");
    let unmeasured = requests.count - requests.measured;
    let unmeasured = (unmeasured > 0).then(|| {
        let requests = counted(unmeasured, "warm-up or overflowed request");
        format!("{requests} left out of the counters")
    });
    (tallies.into_iter().filter(|(number, _)| *number > 0))
        .map(move |(number, what)| format!("{} of {of} {what}", count(number)))
        .chain(unmeasured)
}

/// With a space after it.
fn thread_of(scope: &OpenScope<'_>) -> String {
    match (scope.tid, scope.thread) {
        (Some(tid), Some(name)) => format!("thread {tid} ({name}) "),
        (Some(tid), None) => format!("thread {tid} "),
        (None, _) => String::new(),
    }
}

fn with_tag(scope: &OpenScope<'_>) -> String {
    match scope.tag {
        "" => describe(scope.site),
        tag => format!("{}, tagged \"{tag}\"", describe(scope.site)),
    }
}

/// The words before the name of a thread's innermost open scope.
pub fn whereabouts(scope: &OpenScope<'_>, state: State) -> String {
    let thread = thread_of(scope);
    let verb = if state == State::Running {
        "is inside"
    } else {
        "stopped inside"
    };
    format!("{thread}{verb}")
}

/// Why this thread comes before the others, to follow "it".
pub fn evidence(stack: &Stack<'_, '_>, run: &RunStatus<'_>) -> Option<String> {
    let holds = |name, level, capacity: Option<u64>, reserved| {
        let usage = usage(level, capacity?, reserved);
        let full = if usage == "full" { "" } else { " full" };
        Some(format!("holds {name}, which is {usage}{full}"))
    };
    let pool_name = |index: usize| {
        let pool = &run.pools[index];
        pool_notes::instance(&pool.resource.name, pool.ring)
    };
    match stack.evidence? {
        Evidence::CalledFatal => Some("reported the fatal error".to_owned()),
        Evidence::WasRefused(index) => Some(format!("was refused by {}", pool_name(index))),
        Evidence::HoldsPool(index) => {
            let pool = &run.pools[index];
            holds(
                pool_name(index),
                pool.last_level,
                pool.capacity,
                pool.reserved,
            )
        }
        Evidence::Holds(index) => {
            let it = &run.last_levels[index];
            let name = pool_notes::instance(it.resource, it.ring.unwrap_or(0));
            holds(name, it.level, it.capacity, it.reserved)
        }
    }
}

/// How full the resource was that may have ended a run, if one may have.
pub fn fullest_at_stop(run: &RunStatus<'_>) -> Option<String> {
    let it = *run.levels_by_concern().first().filter(|_| run.has_died())?;
    let capacity = (it.capacity).filter(|_| it.fullness() >= Some(TELLING_FULLNESS))?;
    Some(format!(
        "{} was last at {} of {} ({})",
        pool_notes::instance(it.resource, it.ring.unwrap_or(0)),
        amount(it.level, it.unit),
        quantity(capacity, it.unit),
        usage(it.level, capacity, it.reserved)
    ))
}

/// When a scope began, counted from the run's start, and how long it has been open.
pub fn open_times(scope: &OpenScope<'_>, state: State) -> Option<String> {
    let open = match (scope.open_ns?, state) {
        (0, _) => "open for an unknown time, as no record follows".to_owned(),
        (ns, State::Running) => format!("open for {}", duration(ns)),
        (ns, _) => format!("open for at least {}", duration(ns)),
    };
    Some(format!("began at {}, {open}", duration(scope.ts?)))
}

fn write_stack(
    out: &mut dyn Write,
    prefix: &str,
    state: State,
    stack: &[OpenScope<'_>],
    mut why: Option<String>,
    style: Style,
) -> io::Result<()> {
    for (index, scope) in stack.iter().rev().take(MAX_STACK_ROWS).enumerate() {
        let lead = if index == 0 {
            format!("{prefix}{}", whereabouts(scope, state))
        } else {
            "  within".to_owned()
        };
        let times = open_times(scope, state).map_or(String::new(), |it| format!(", {it}"));
        let (site, depth, ring) = (with_tag(scope), scope.depth, scope.ring);
        let why = why.take().map_or(String::new(), |it| format!("; it {it}"));
        style.note(
            out,
            Tone::Plain,
            &format!("{lead} {site}, depth {depth}, ring {ring}{times}{why}"),
        )?;
    }
    if stack.len() > MAX_STACK_ROWS {
        style.note(
            out,
            Tone::Faint,
            &format!("  and {} more", stack.len() - MAX_STACK_ROWS),
        )?;
    }
    Ok(())
}

fn write_levels(out: &mut dyn Write, levels: &[LastLevel<'_>], style: Style) -> io::Result<()> {
    let capacity = |row: &LastLevel| row.capacity.filter(|&capacity| capacity > 0);
    let is_full = |row: &LastLevel| row.fullness() >= Some(1.0);
    let note = |row: &LastLevel| match is_full(row) {
        true if row.capacity <= Some(row.level) => "full".to_owned(),
        true => format!("{} reserved", amount(row.reserved, row.unit)),
        false if row.is_as_at_begin => "as when the scope began".to_owned(),
        false => String::new(),
    };
    Table::of(levels)
        .text("resource", |row| Some(row.resource))
        .number("ring", |row| row.ring.map(|ring| ring.to_string()))
        .number("in use", |row| Some(amount(row.level, row.unit)))
        .number("capacity", |row| Some(amount(row.capacity?, row.unit)))
        .number("share", |row| {
            Some(usage(row.level, capacity(row)?, row.reserved))
        })
        .text("", |row| {
            (levels.iter().any(|it| !note(it).is_empty())).then(|| note(row))
        })
        .write_toned(out, style, |row| {
            if is_full(row) { Tone::Bad } else { Tone::Plain }
        })
}
