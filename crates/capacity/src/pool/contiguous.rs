//! The search for a pool that is a contiguous ring, which is that of any ring.

use std::sync::Arc;

use super::log::{Call, PoolLog, RequestId};
use super::rules::PoolRules;
use super::verdicts::{Verdict, Verdicts};
use super::work::Work;
use crate::demand::{Demand, PeakIndex};
use crate::question::{Question, Sizes};
use crate::search::{self, Search};
use scopestats_allocators::{MOST_ROOM, Shape};
use scopestats_model::error::Result;

pub fn search(
    log: &PoolLog,
    rules: PoolRules,
    wanted: &[u64],
    effort: u64,
    work: &mut Work,
) -> Result<Verdicts> {
    let mut verdicts = Verdicts::default();
    let Some((demand, requests)) = demand(log, rules.shape()) else {
        return Ok(verdicts);
    };
    let question = Question {
        sizes: Sizes(wanted.to_vec()),
        effort,
        ..Question::default()
    };
    let mut search = Search::plan(&[], &demand, rules.of_ring(), &question);
    work.is_cancelled |= !search.replay(work.backend, work.threads, work.watcher)?;
    if work.is_cancelled {
        return Ok(verdicts);
    }
    let verdict = |size| match search.verdict(size) {
        search::Verdict::Fits => Verdict::Fits,
        search::Verdict::Blocks(step) => Verdict::Fails(requests[step]),
        search::Verdict::Unknown => Verdict::Unknown,
    };
    // The tail can hold more back than the blocks that are in use.
    let least = rules.of_ring().size_for(search.floor.unwrap_or(1));
    verdicts.set(
        0..least,
        verdict(search.floor.unwrap_or(1) + rules.reserved - 1),
    );
    for (index, &size) in search.candidates.iter().enumerate() {
        verdicts.set(size..search.reach(index) + 1, verdict(size));
    }
    let enough = search.candidate(search.candidates.len());
    verdicts.set(enough..u64::MAX, Verdict::Fits);
    for &size in wanted.iter().filter(|&&it| it < enough) {
        verdicts.set(size..size + 1, verdict(size));
    }
    Ok(verdicts)
}

/// Also gives the request behind each step. `None` if the sum of the blocks is too large.
fn demand(log: &PoolLog, shape: Shape) -> Option<(Demand, Vec<RequestId>)> {
    let (mut starts, mut pinned, mut held) = (vec![0], Vec::new(), Vec::new());
    let (mut requests, mut is_freed) = (Vec::new(), Vec::new());
    let (mut steps, mut oldest) = (vec![0; log.slots + 1], 0);
    for (request, call) in log.sure_calls() {
        let (slot, size, old) = match call {
            Call::Alloc { slot, size } => (slot as usize, size, None),
            Call::Failed { size } => (log.slots, size, None),
            Call::Resize { slot, size, moves } => {
                let old = steps[slot as usize];
                if !moves && shape.units(size) <= starts[old + 1] - starts[old] {
                    continue;
                }
                (slot as usize, size, Some(old))
            }
            Call::Free { slot } => {
                is_freed[steps[slot as usize]] = true;
                continue;
            }
            Call::Waited { .. } => continue,
        };
        oldest += is_freed[oldest..].iter().take_while(|it| **it).count();
        steps[slot] = requests.len();
        let end = Some(starts[steps[slot]] + shape.units(size)).filter(|&it| it <= MOST_ROOM)?;
        starts.push(end);
        pinned.push(oldest as u32);
        held.push(end - starts[oldest]);
        requests.push(request);
        is_freed.push(false);
        old.into_iter().for_each(|old| is_freed[old] = true);
    }
    let held = Arc::new(held);
    let demand = Demand {
        starts,
        pinned,
        surely_held: PeakIndex::new(held.clone()),
        held,
        starts_at_zero: true,
        caveats: Vec::new(),
    };
    Some((demand, requests))
}
