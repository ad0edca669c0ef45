//! The capacity answer for people: as `tables`, and as a `panel` of the report, in the same words.

mod panel;
mod tables;

pub use panel::panel;
pub use tables::write_capacity;

use scopestats_capacity::answer::{Advice, Answer, Conditional, RulesUsed, Sizing};
use scopestats_capacity::{NOTICEABLE_SLOWDOWN, PoolRules, ResolvedRules};
use scopestats_model::units::quantity;
use scopestats_model::{AllocatorKind, Release, is_bytes};

fn why_no_advice(answer: &Answer) -> &str {
    let rings = || answer.resources.iter().filter(|it| it.ring.is_some());
    if !answer.complete {
        "the search was cancelled"
    } else if rings().next().is_none() {
        "only a ring or a pool can be sized, and these are levels"
    } else if rings().all(|it| it.is_idle) {
        (rings().find_map(|it| it.reason.as_deref())).unwrap_or("no record shows an allocation")
    } else if rings().all(|it| it.safe_from.is_some()) {
        "one of the runs is incomplete or has records without values, and may have needed more"
    } else {
        "this trace shows no size to be safe"
    }
}

/// The settings to paste, such as `heap[2]=64K`, each with the advice that it comes from. `size` picks the size to set.
fn settings(answer: &Answer, size: fn(&Advice) -> Option<u64>) -> Vec<(String, &Advice)> {
    // With a single ring, the line for all rings is the only one that is needed.
    let is_needed = |line: &&Advice| {
        let alike = answer
            .advice
            .iter()
            .filter(|it| it.resource == line.resource && size(it).is_some());
        line.ring.is_none() || alike.map(|it| it.ring).ne([line.ring, None])
    };
    let setting = |line: &Advice| {
        let ring = line.ring.map_or(String::new(), |ring| format!("[{ring}]"));
        let size = exact_size(size(line)?, line.unit.as_deref());
        Some(format!("{}{ring}={size}", line.resource))
    };
    let lines = answer.advice.iter().filter(is_needed);
    lines.filter_map(|it| Some((setting(it)?, it))).collect()
}

/// The sizes that are safe only on a condition, such as `heap at 24K`, each with that condition.
fn conditional_settings(answer: &Answer) -> Vec<(String, String)> {
    let lines = settings(answer, |it| Some(it.conditional?.recommended)).into_iter();
    let describe = |(setting, line): (String, &Advice)| {
        // It is not written as a setting, so that nobody pastes it as one.
        Some((
            setting.replacen('=', " at ", 1),
            describe_condition(line.conditional?, line.unit.as_deref()),
        ))
    };
    lines.filter_map(describe).collect()
}

/// Its name in a sentence, and what must be true of the host, in words that can follow "only if".
fn describe_allocator(kind: AllocatorKind) -> (&'static str, &'static str) {
    let condition = match kind {
        AllocatorKind::Slots => "any free units will do",
        AllocatorKind::Contiguous => "a block may not straddle the end of the ring",
        AllocatorKind::FirstFit => "a request takes the lowest free block that is large enough",
        AllocatorKind::BestFit => "a request takes the smallest free block that is large enough",
        AllocatorKind::Buddy => "blocks are powers of two that split in halves",
    };
    match kind {
        AllocatorKind::Contiguous => ("contiguous blocks", condition),
        _ => (kind.name(), condition),
    }
}

fn describe_condition(conditional: Conditional, unit: Option<&str>) -> String {
    let allocator = (conditional.allocator).map(|it| {
        (
            describe_allocator(it).1,
            format!("--allocator {}", it.name()),
        )
    });
    let release = (conditional.release == Some(Release::Scope)).then_some((
        "a scope's end frees what it allocated, and a full ring waits for that",
        "--release scope".to_owned(),
    ));
    let (conditions, flags): (Vec<_>, Vec<_>) = allocator.into_iter().chain(release).unzip();
    format!(
        "only if {}; then safe from {}; if so, declare it or give {}",
        conditions.join(", and "),
        exact_size(conditional.safe_from, unit),
        flags.join(" ")
    )
}

/// Writes a size to the unit, in a form that `--sizes` reads.
fn exact_size(size: u64, unit: Option<&str>) -> String {
    let suffixes = [(30, "G"), (20, "M"), (10, "K")];
    let divides = |(shift, _): &&(u32, &str)| size > 0 && size.trailing_zeros() >= *shift;
    match suffixes.iter().find(divides).filter(|_| is_bytes(unit)) {
        Some((shift, suffix)) => format!("{}{suffix}", size >> shift),
        None => size.to_string(),
    }
}

fn describe_rules(sizing: &Sizing) -> Option<String> {
    Some(match sizing.rules? {
        RulesUsed::Ring(rules) => describe_ring_rules(&rules),
        RulesUsed::Pool(rules) => describe_pool_rules(&rules, sizing.minimum.is_some()),
    })
}

fn describe_pool_rules(rules: &PoolRules, has_minimum: bool) -> String {
    let mut parts = vec![
        match rules.allocator {
            None => "your own allocator",
            Some(_) if rules.assumed && !has_minimum => "any of the built-in allocators",
            Some(kind) => describe_allocator(kind).0,
        }
        .to_owned(),
    ];
    let (header, align, least) = (rules.header, rules.align, rules.min_block);
    parts.extend((header > 0).then(|| format!("a header of {header}")));
    parts.extend((align > 1).then(|| format!("aligned to {align}")));
    parts.extend((least > 0).then(|| format!("blocks of at least {least}")));
    if rules.assumed && parts.len() == 1 {
        parts.push("with no header or rounding".to_owned());
    }
    parts.extend(describe_sizes(&rules.of_ring()));
    let source = match rules.assumed {
        true => " (assumed; see --allocator, --header and --replay)",
        false => "",
    };
    parts.join(", ") + source
}

/// The rules that say which sizes the host takes.
fn describe_sizes(rules: &ResolvedRules) -> Vec<String> {
    let mut parts = Vec::new();
    parts.extend((rules.reserved > 0).then(|| format!("{} reserved", rules.reserved)));
    parts.extend((rules.align > 1).then(|| format!("aligned to {}", rules.align)));
    parts.extend(rules.power_of_two.then(|| "a power of two".to_owned()));
    parts.extend((rules.smallest > 0).then(|| format!("at least {}", rules.smallest)));
    parts
}

/// Says how far a search reached, if larger sizes may fail.
fn describe_reach(sizing: &Sizing) -> Option<String> {
    let size = exact_size(sizing.pool?.checked_to?, sizing.unit.as_deref());
    Some(format!(
        "sizes above {size} were not searched, and may fail; --sizes decides any"
    ))
}

fn describe_fullness(sizing: &Sizing) -> Option<String> {
    sizing.pool?.nearly_full.then(|| {
        "the recording was full or nearly so; unless each refusal is reported with \
         SCOPESTATS_FAILED, record at a larger size"
            .to_owned()
    })
}

fn describe_ring_rules(rules: &ResolvedRules) -> String {
    let mut parts = vec![
        describe_allocator(rules.allocator).0.to_owned(),
        match rules.release {
            Release::Scope => "released when their scope closes",
            Release::Tail => "released as the recorded tail shows",
            Release::Late => "released late",
        }
        .to_owned(),
    ];
    parts.extend(describe_sizes(rules));
    let source = match rules.assumed {
        true => " (assumed; see --allocator and --release)",
        false => "",
    };
    parts.join(", ") + source
}

/// Gives the size that the table calls safe, and then the smaller amount behind it, if there is one.
fn describe_need(advice: &Advice, headroom: f64) -> Option<String> {
    let size = |size| exact_size(size, advice.unit.as_deref());
    let (safe_from, needed) = (advice.safe_from?, advice.needed?);
    if let Some(spread) = advice.spread.filter(|_| advice.conditional.is_none()) {
        let (least, most) = (size(spread.min?), size(spread.max?));
        let seen = match spread.runs {
            1 => format!("this run needed {most}"),
            runs => format!("{runs} runs needed {least} to {most}"),
        };
        return Some(match spread.bound.map(size) {
            // Only a size that has been replayed is advised, and the search ended below the bound.
            Some(bound) if advice.recommended < spread.bound => format!(
                "{seen}, but 99% of runs take up to {bound}, which is past the sizes that were \
                 searched; raise --headroom to reach it"
            ),
            Some(bound) => format!(
                "{seen}, and 99% of runs should need at most {bound}; \
                 at least {headroom}% headroom"
            ),
            None => format!("{seen}, and others may need more; {headroom}% headroom"),
        });
    }
    let bound = if advice.is_exact { "" } else { "at most " };
    let basis = match (advice.conditional, advice.assumed) {
        (Some(_), _) => " under any rule that the trace allows",
        (None, true) => " if the assumed rules hold",
        (None, false) => "",
    };
    let needs = format!("needs {bound}{}{basis}", size(safe_from));
    Some(match needed < safe_from {
        true => format!(
            "{needs}, as the host accepts no smaller size that holds {0}; \
             {headroom}% headroom is added to the {0}",
            size(needed)
        ),
        false => format!("{needs}, plus {headroom}% headroom"),
    })
}

/// A slowdown or its range, unless it is too small to show.
fn times(slowdown: f64, range: Option<[f64; 2]>) -> Option<String> {
    match range {
        Some([least, most]) => Some(format!("{least:.2}x to {most:.2}x")),
        None => (slowdown >= NOTICEABLE_SLOWDOWN).then(|| format!("{slowdown:.2}x")),
    }
}

/// When the advised size would not be enough after all.
fn describe_caveats(advice: &Advice) -> impl Iterator<Item = String> {
    let leak = "a longer run would need more, as blocks are left held all through this one";
    let limits = advice.limited_by.iter().map(|it| {
        format!(
            "holds only while {it} stays as it is, since that ran out and held the program back"
        )
    });
    (advice.keeps_growing.then(|| leak.to_owned()).into_iter()).chain(limits)
}

/// What follows the size on a line of advice.
fn describe_advice(advice: &Advice, headroom: f64) -> String {
    let unit = advice.unit.as_deref();
    let mut parts = Vec::new();
    parts.extend((advice.capacity).map(|size| format!("now {}", exact_size(size, unit))));
    parts.extend(describe_need(advice, headroom));
    parts.extend(advice.saved.filter(|&it| it != 0).map(|saved| {
        let verb = if saved > 0 { "saves" } else { "adds" };
        let size = quantity(saved.unsigned_abs().min(u64::MAX.into()) as u64, unit);
        format!("{verb} {size}")
    }));
    parts.extend(describe_caveats(advice));
    let spares = advice.spares.iter();
    parts.extend(spares.map(|it| format!("raised so that it never waits, which would fill {it}")));
    if let Some(slowdown) = advice.slowdown.and_then(|it| times(it, advice.range)) {
        parts.push(format!("takes {slowdown} the time"));
        let from = advice.full_speed_from.map(|size| exact_size(size, unit));
        parts.extend(from.map(|size| format!("full speed from {size}")));
    }
    parts.join("; ")
}
