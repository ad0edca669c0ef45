//! The data of `viewer/report/panels/capacity.js`, which describes it.

use serde_json::{Value, json};

use super::{
    conditional_settings, describe_advice, describe_caveats, describe_fullness, describe_reach,
    describe_rules, exact_size, settings, times, why_no_advice,
};
use scopestats_capacity::answer::{Answer, FailingRange, Location, Sizing};
use scopestats_model::SortRows;
use scopestats_model::is_bytes;
use scopestats_model::units::{count, counted};
use scopestats_text::describe;

/// More failing ranges would not be told apart on the strip, so they are joined into the last.
const MOST_RANGES: usize = 2000;
const MOST_RINGS: usize = 64;

pub fn panel(answer: Result<&Answer, &str>) -> Value {
    let answer = match answer {
        Ok(answer) => answer,
        Err(reason) => return json!({"advice": [], "conditional": [], "rings": [], "note": reason}),
    };
    let advice = settings(answer, |it| it.recommended)
        .into_iter()
        .map(|(setting, line)| {
            let reasons = describe_advice(line, answer.headroom);
            let slowdown = line.slowdown.and_then(|it| times(it, line.range));
            json!({
                "setting": setting,
                "reasons": reasons,
                "caveats": Vec::from_iter(describe_caveats(line)),
                "slowdown": slowdown,
                "isForAll": line.ring.is_none(),
            })
        });
    let advice: Vec<_> = advice.collect();
    let mut rings: Vec<_> = answer.resources.iter().collect();
    rings.retain(|it| it.ring.is_some() && !it.is_idle);
    // The rings that decide the advice come first.
    let need = |it: &Sizing| it.safe_from.or(it.lower_bound);
    rings.sort_rows_by(|a, b| (&a.resource, need(b)).cmp(&(&b.resource, need(a))));
    let note = match rings.len() {
        ..=MOST_RINGS => advice
            .is_empty()
            .then(|| format!("No advice: {}.", why_no_advice(answer))),
        all => Some(format!(
            "These are {MOST_RINGS} of {all} rings; scopestats capacity lists all."
        )),
    };
    let rings: Vec<_> = rings.into_iter().take(MOST_RINGS).map(ring).collect();
    json!({"advice": advice, "conditional": conditional_settings(answer), "rings": rings, "note": note})
}

fn ring(sizing: &Sizing) -> Value {
    let run = sizing
        .run
        .as_ref()
        .map_or(String::new(), |it| format!("{}: ", it.label));
    let mut failing: Vec<_> = sizing.failing.iter().take(MOST_RANGES).collect();
    let last = failing.pop().zip(sizing.failing.last());
    let ranges = failing.into_iter().map(|it| (it, it)).chain(last);
    let range = |(first, last): (&FailingRange, &FailingRange)| {
        json!([first.from, last.to + 1, place(&first.blocks)])
    };
    let points = sizing.slowdown.iter().flat_map(|it| &it.sizes);
    let notes = [
        describe_waste,
        describe_reach,
        describe_fullness,
        |it: &Sizing| it.warning.clone(),
        describe_losses,
    ]
    .map(|it| it(sizing));
    json!({
        "title": format!("{run}{}, ring {}", sizing.resource, sizing.ring.unwrap_or(0)),
        "isInBytes": is_bytes(sizing.unit.as_deref()),
        "rules": describe_rules(sizing),
        "notes": Vec::from_iter(notes.into_iter().flatten()),
        "checkedTo": sizing.pool.and_then(|it| it.checked_to),
        "isPool": sizing.pool.is_some(),
        "onlyWaits": sizing.only_waits,
        "doubt": sizing.reason,
        "now": sizing.capacity,
        "lowerBound": sizing.lower_bound,
        "safeFrom": sizing.safe_from,
        "conditionalFrom": sizing.conditional.map(|it| it.safe_from),
        "recommended": sizing.recommended,
        "fullest": sizing.fullest.as_ref().map(place),
        "failing": ranges.map(range).collect::<Vec<_>>(),
        "curve": points.map(|it| json!([it.size, it.cost.slowdown])).collect::<Vec<_>>(),
        "noCurve": sizing.slowdown.as_ref().and_then(|it| it.reason),
        "queue": sizing.queue.as_ref().map(|queue| json!({
            "messages": queue.messages,
            "estimate": queue.estimate,
            "unavailable": queue.reason,
            "sizes": sizes_when_full(sizing),
        })),
        "isSample": sizing.spread.is_some(),
    })
}

fn sizes_when_full(sizing: &Sizing) -> Value {
    let full = (sizing.sizes.iter()).filter(|it| it.load.lost.or(it.load.waited_ns) > Some(0));
    let rows = full
        .map(|it| json!({"size": it.size, "lost": it.load.lost, "waitedNs": it.load.waited_ns}));
    rows.take(MOST_RANGES).collect()
}

fn place(place: &Location) -> String {
    let site = describe(&place.site);
    let task = place
        .task_id
        .map_or(String::new(), |id| format!(", task {id}"));
    let allocation = (place.allocation).map_or(String::new(), |it| format!(", allocation {it}"));
    format!("{site}{task}{allocation}")
}

fn describe_losses(sizing: &Sizing) -> Option<String> {
    let losses = sizing.sizes.iter().filter_map(|it| {
        let lost = it.load.lost.filter(|&it| it > 0)?;
        let size = exact_size(it.size, sizing.unit.as_deref());
        Some(format!("{} at {size}", count(lost)))
    });
    let losses = losses.reduce(|all, it| format!("{all}; {it}"))?;
    let messages = counted(sizing.queue.as_ref()?.messages?, "message");
    Some(format!("of {messages}, it would lose {losses}"))
}

fn describe_waste(sizing: &Sizing) -> Option<String> {
    let size = |size| exact_size(size, sizing.unit.as_deref());
    let (overhead, fragmentation) = (sizing.pool?.overhead?, sizing.pool?.fragmentation?);
    (overhead + fragmentation > 0).then(|| {
        format!(
            "the peak of {} takes {} more in overhead, and {} in fragmentation",
            size(sizing.observed),
            size(overhead),
            size(fragmentation)
        )
    })
}
