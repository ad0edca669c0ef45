//! What can be said of a level. It has no log of allocations, so its peak is only a lower bound.

use crate::allocations::Recording;
use crate::answer::{SizeVerdict, Sizing};
use crate::question::Question;
use scopestats_model::Resource;

pub fn sizing(
    question: &Question,
    recording: &Recording,
    resource: &Resource,
    peak: u64,
) -> Sizing {
    let decide = |&size: &u64| match size < peak {
        true => SizeVerdict {
            fits: Some(false),
            reason: Some("a record shows more in use"),
            ..SizeVerdict::unknown(size)
        },
        false => SizeVerdict::unknown(size),
    };
    let capacity = recording.run.capacity(&resource.name, 0);
    let reason = match capacity.is_some_and(|it| peak >= it) {
        true => "the level reached its capacity, so more may have been asked for",
        false => "a level is seen only at records, and may be higher between them",
    };
    Sizing {
        resource: resource.name.clone(),
        unit: resource.unit.clone(),
        capacity,
        observed: peak,
        reason: Some(reason.to_owned()),
        lower_bound: Some(peak),
        sizes: question.sizes.0.iter().map(decide).collect(),
        ..Sizing::default()
    }
}
