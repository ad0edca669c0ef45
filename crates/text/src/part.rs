//! What to say of figures that are those of a part of a run.

use scopestats_analysis::Part;
use scopestats_model::units::{TIME_UNITS, count};

/// The heading of the scopes and spans that a part's timings lack.
pub const OUTLASTING: &str = "Not counted, as they end after this part";

/// Such as `from 2 s to 2.5 s`.
pub fn bounds(part: Part) -> String {
    let show = |end| match part.by_record {
        true => format!("record {}", count(end)),
        false => exact_time(end),
    };
    let to = part.to.map_or("the end".to_owned(), show);
    format!("from {} to {to}", show(part.from))
}

/// Which figures are those of the part, in two sentences.
pub fn caveat(part: Part) -> String {
    let figures = match part.has_own_figures {
        false => "Health, peaks and counts are those of the whole run.",
        true => "Peaks, timings and counters are this part's, and health is the whole run's.",
    };
    format!("This is the part {}. {figures}", bounds(part))
}

/// With every digit, since the two ends may be close.
fn exact_time(ns: u64) -> String {
    let unit = (ns.max(1).ilog10() / 3).min(3);
    let (step, digits) = (1000u64.pow(unit), 3 * unit as usize);
    let number = format!("{}.{:0digits$}", ns / step, ns % step);
    let number = number.trim_end_matches('0').trim_end_matches('.');
    format!(
        "{number} {}",
        TIME_UNITS[if ns == 0 { 3 } else { unit as usize }]
    )
}
