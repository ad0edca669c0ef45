//! What a benchmark was meant to do, drawn over what it did.

use super::Window;
use crate::timeline::{Group, Marker, Plot};
use scopestats_model::{RequestKind, Run};

#[derive(Clone, Copy, Default)]
pub struct Targets {
    pub concurrency: Option<u64>,
    /// In nanoseconds. It overrides an export's own.
    pub ramp: Option<u64>,
}

impl Targets {
    pub(super) fn mark(self, group: &mut Group, run: &Run, window: &Window) {
        if group.tracks.is_empty() {
            return;
        }
        if let Some(target) = self.concurrency {
            match group.concurrency.map(|it| &mut group.tracks[it].plot) {
                Some(Plot::Chart(chart)) => chart.limit = Some(("target".into(), target as f64)),
                _ => (group.notes).push("There is no concurrency to compare with -c.".into()),
            }
        }

        let requests = run.requests.as_deref();
        let schedule = requests.map(|it| it.schedule.clone()).unwrap_or_default();
        let unread = |problem| format!("The ramp and the benchmark's end are unknown: {problem}.");
        group.notes.extend(schedule.problem.map(unread));
        // The schedule starts once the warm-up is over.
        let all = requests.iter().flat_map(|it| it.all());
        let measured = all.filter(|it| it.kind != RequestKind::WarmUp);
        let origin = measured.map(|it| it.start).min().unwrap_or(0);
        let markers = [
            ("ramp ends", self.ramp.or(schedule.ramp_end)),
            ("benchmark ends", schedule.benchmark_end),
        ];
        // A marker may lengthen the axis, but not squeeze the run into a corner.
        let reach = group.start..=group.end.saturating_add((group.end - group.start) / 2);
        for (name, time) in markers {
            let Some(time) = time.map(|it| it.saturating_add(origin)) else {
                continue;
            };
            if group.untimed {
                (group.notes).push(format!("Without timestamps, where the {name} is unknown."));
            } else if window.holds(time) && reach.contains(&time) {
                group.end = group.end.max(time);
                let name = name.to_owned();
                group.markers.push(Marker { time, name });
            } else {
                (group.notes).push(format!("The {name} outside the time that is drawn."));
            }
        }
    }
}
