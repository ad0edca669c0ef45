//! The comparison of the two back ends, as tables.

use std::io::{self, Write};

use scopestats_compute::check::Check;
use scopestats_model::units::{count, duration, number};
use scopestats_text::table::{Style, Table, Tone};

pub fn write_check(out: &mut dyn Write, check: &Check, style: Style) -> io::Result<()> {
    let (runs, frames) = (count(check.runs), count(check.frames as u64));
    let (tone, verdict) = match check.agree {
        true => (Tone::Strong, "agree"),
        false => (Tone::Bad, "DISAGREE"),
    };
    let verdict = format!("The back ends {verdict}. Runs: {runs}. Frames: {frames}.");
    writeln!(out, "{}", style.paint(tone, &verdict))?;

    style.heading(out, "Worst Kolmogorov-Smirnov distance")?;
    let metrics: Vec<_> = check.metrics.iter().collect();
    Table::of(&metrics)
        .text("metric", |(name, _)| Some(name))
        .number("distance", |(_, it)| Some(format!("{:.5}", it.distance)))
        .number("limit", |(_, it)| Some(format!("{:.5}", it.limit)))
        .number("in frame", |(_, it)| {
            (it.distance > 0.0).then(|| count(it.frame as u64))
        })
        .write_toned(out, style, |(_, it)| {
            if it.agrees() { Tone::Plain } else { Tone::Bad }
        })?;

    style.heading(out, "Speed")?;
    let threads = format!(
        "{} thread{}",
        check.threads,
        if check.threads == 1 { "" } else { "s" }
    );
    let speeds = [
        ("cpu", &check.cpu, &threads),
        ("gpu", &check.gpu, &check.adapter),
    ];
    Table::of(&speeds)
        .text("back end", |(name, ..)| Some(name))
        .number("time", |(_, speed, _)| Some(duration(speed.total_ns)))
        .number("ns per run-frame", |(_, speed, _)| {
            Some(number(speed.ns_per_run_frame))
        })
        .text("on", |(.., device)| Some(device))
        .write(out, style)?;
    let start = duration(check.gpu_start_ns);
    let note = format!("opening the GPU and compiling its shader took another {start}");
    style.note(out, Tone::Faint, &note)
}
