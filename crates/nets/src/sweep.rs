//! Simulates a model as the options ask: all of its trials, one shard of them, or a surface.

use crate::kernel::{self, Plan, bias, sources};
use crate::model::Model;
use crate::surface::Mapper;
use scopestats_compute::backend::Backend;
use scopestats_compute::outcome::{ShardLabel, SweepIdentity};
use scopestats_compute::{Options, Outcome, Watcher};
use scopestats_model::error::Result;

pub fn simulate(model: &Model, options: &Options, watcher: &mut dyn Watcher) -> Result<Outcome> {
    if let Some(metric) = &options.surface {
        return Mapper::new(model, metric, options)?.fill(None, watcher);
    }
    let plan = Plan::new(model, sources(model, options)?, options.seed);
    let trials = (options.shard).map_or(0..options.trials, |shard| shard.trials(options.trials));
    let seconds = plan.cpu_seconds(trials.end - trials.start, options);
    let mut backend = Backend::choose(options, seconds)?;
    let mut outcome = kernel::run(&plan, trials, options, &mut backend, watcher)?;
    if outcome.trials > 0 {
        outcome.complete &= bias::find(&plan, &mut outcome.bias, &mut || watcher.should_go_on(1.0));
    }
    outcome.shard = options.shard.map(|shard| ShardLabel {
        shard,
        sweep: SweepIdentity {
            total_runs: options.trials,
            fingerprint: format!("{:016x}", plan.fingerprint()),
            dt: outcome.dt.to_string(),
            fraction_bits: outcome.series.iter().map(|it| it.fraction_bits).collect(),
        },
    });
    Ok(outcome)
}
