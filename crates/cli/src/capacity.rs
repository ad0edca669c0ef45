//! `scopestats capacity`.

use std::path::PathBuf;

use crate::engine::{self, EngineArgs};
use crate::{Failure, console, load};
use scopestats_capacity::question::{self, DEFAULT_HEADROOM, Sizes};
use scopestats_capacity::{self as capacity, Question};
use scopestats_compute::{Options, options};
use scopestats_model::{AllocatorKind, Release, Rules, WhenFull};
use scopestats_views::capacity::write_capacity;

/// Say which sizes of a run's rings and pools would fit, and what they would cost in time
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ./app --scope-stats-task && scopestats capacity .
  scopestats capacity . --resource heap --ring 2 --sizes 64K,1.5MiB,4M..64M:1M
  scopestats capacity . --resource heap --risk 1000 --json
  scopestats capacity . --resource heap --allocator first-fit --header 8 --align 4")]
pub struct Args {
    /// A trace, a folder that holds a run, or - for stdin. Advice holds for all that are given
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// Only this resource
    #[arg(long, value_name = "NAME")]
    resource: Option<String>,
    /// Only this ring
    #[arg(long, value_name = "N", value_parser = question::ring)]
    ring: Option<u32>,
    /// Decide these sizes: a list of 64K, 4M..64M:1M, or 4M..64M, which doubles
    #[arg(long, value_name = "LIST", value_parser = question::sizes)]
    sizes: Option<Sizes>,
    /// Replay a pool through your own allocator, in a library that follows scopestats_replay.h
    #[arg(long, value_name = "LIBRARY.so", conflicts_with = "allocator")]
    replay: Option<PathBuf>,
    /// Recommend this much more than the safe size
    #[arg(long, value_name = "PCT", value_parser = question::headroom, default_value_t = DEFAULT_HEADROOM)]
    headroom: f64,
    /// Also play N runs with the scopes shuffled, for the chance of a deadlock and the stalls
    #[arg(long, value_name = "N", value_parser = question::risk)]
    risk: Option<u32>,
    /// Chooses the runs of --risk
    #[arg(long, value_name = "S", value_parser = options::seed, default_value_t = 0)]
    seed: u64,
    /// Print JSON, which has every range of sizes that fails
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    rules: RuleArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Rules, in place of those that the host declared")]
struct RuleArgs {
    /// slots, contiguous (a ring whose blocks may not straddle its end), first-fit, best-fit or buddy
    #[arg(long, value_name = "KIND", value_parser = Rules::allocator)]
    allocator: Option<AllocatorKind>,
    /// scope (once it has closed), tail (as recorded) or late (at an unknown time)
    #[arg(long, value_name = "WHEN", value_parser = Rules::release)]
    release: Option<Release>,
    /// The units that always stay free
    #[arg(long, value_name = "N", value_parser = Rules::amount)]
    reserved: Option<u32>,
    /// Round each allocation up to a multiple of N
    #[arg(long, value_name = "N", value_parser = Rules::alignment)]
    align: Option<u32>,
    /// The units in front of each block
    #[arg(long, value_name = "N", value_parser = Rules::amount)]
    header: Option<u32>,
    /// Round each allocation up to at least N
    #[arg(long, value_name = "N", value_parser = Rules::amount)]
    min_block: Option<u32>,
    /// What happens to a request that has no room: fail, wait, drop-new or drop-old
    #[arg(long, value_name = "RULE", value_parser = Rules::full)]
    full: Option<WhenFull>,
    /// Whether the size must be a power of two
    #[arg(long, value_name = "yes|no", value_parser = scopestats_model::values::switch)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "yes")]
    power_of_two: Option<bool>,
    /// The smallest size that the host accepts
    #[arg(long, value_name = "N", value_parser = Rules::amount)]
    smallest: Option<u32>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let has_sizes = args.sizes.is_some();
    let question = Question {
        resource: args.resource,
        ring: args.ring,
        sizes: args.sizes.unwrap_or_default(),
        rules: Rules {
            allocator: args.rules.allocator,
            release: args.rules.release,
            reserved: args.rules.reserved,
            align: args.rules.align,
            power_of_two: args.rules.power_of_two,
            smallest: args.rules.smallest,
            header: args.rules.header,
            min_block: args.rules.min_block,
            full: args.rules.full,
        },
        replay: args.replay,
        headroom: args.headroom,
        risk: args.risk,
        ..Question::default()
    };
    let options = Options {
        seed: args.seed,
        ..args.engine.options()
    };
    let mut allocations = question.sink();
    let catalog = load::allocations(&load::inputs(&args.runs)?, &mut allocations)?;
    let answer = engine::follow("replaying", |it| {
        capacity::answer(&question, &allocations, &catalog, &options, it)
    })?;
    console::print_result(args.json, console::json(&answer), |out, style| {
        write_capacity(out, &answer, has_sizes, style)
    })?;
    engine::exit_unless(answer.complete);
    Ok(())
}
