//! The triggers of a job, as a summary lists them.

use serde::Serialize;

use crate::job::Job;
use crate::triggers::Trigger;

#[derive(Serialize)]
pub struct TriggerRow<'a> {
    #[serde(flatten)]
    pub trigger: &'a Trigger,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<usize>,
}

/// The triggers of all of a job's runs.
#[derive(Serialize)]
pub struct TriggerRows<'a> {
    #[serde(rename = "triggers")]
    pub rows: Vec<TriggerRow<'a>>,
    #[serde(rename = "triggers_fired")]
    pub fired: u64,
    #[serde(rename = "triggers_suppressed")]
    pub suppressed: u64,
}

impl<'a> TriggerRows<'a> {
    /// `None` unless a run is in flight mode.
    pub fn of(job: &'a Job) -> Option<Self> {
        let all = || job.members.iter().map(|it| &it.triggers);
        let rows = all().enumerate().flat_map(|(index, triggers)| {
            let run = job.run_index(index);
            (triggers.latest.iter()).map(move |trigger| TriggerRow { trigger, run })
        });
        (job.members.iter().any(|it| it.run.is_flight_mode())).then(|| Self {
            rows: rows.collect(),
            fired: all().map(|it| it.fired).fold(0, u64::saturating_add),
            suppressed: all().map(|it| it.suppressed).fold(0, u64::saturating_add),
        })
    }
}
