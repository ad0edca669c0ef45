//! `scopestats summary`.

use std::io::Write;
use std::path::PathBuf;

use crate::load::{self, Range};
use crate::{DEFAULT_TABLE_ROWS, Failure, console, usage_error};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use scopestats_analysis::{Accumulator, Query, SortKey, Summary, ViewName};
use scopestats_model::Catalog;
use scopestats_model::values::choice;
use scopestats_text::write_summary;

/// Show a run's health, peaks, pools, timings and counters
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  scopestats summary .                          the run in ./scope_stats
  scopestats summary . --view tree --view task  also the call tree, and what tasks allocated
  scopestats summary . --view node:             scopes named node:..., under their bare names
  scopestats summary . --from 2s --to 2.5s --sort self --limit 10
  scopestats summary . --json | jq .status.healthy")]
pub struct Args {
    /// A trace, a folder that holds a run, or - for stdin. Several are merged
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// Print JSON, which has every view but slowest, name and the prefixes
    #[arg(long)]
    json: bool,
    /// Add a view: tree, thread, rank, task, memory, slowest, name, or a name prefix such as node:
    #[arg(long = "view", value_name = "VIEW")]
    views: Vec<ViewName>,
    /// Order the timings by this
    #[arg(long, value_name = "KEY", default_value = "total", value_parser = sort_key())]
    sort: SortKey,
    /// Show at most N rows of each list; 0 for all [default: 30, or all with --json]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Show only the scopes and counters whose name or site contains this; * stands for any text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Count from this time after the run's start, such as 1.5s or 200ms
    #[arg(long, value_name = "TIME", value_parser = super::values::time)]
    from: Option<u64>,
    /// Count up to this time
    #[arg(long, value_name = "TIME", value_parser = super::values::time)]
    to: Option<u64>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let range = Range::of_times(args.from, args.to).unwrap_or_else(|why| usage_error(why));
    let mut catalog = Catalog::default();
    let fresh = || Accumulator::within(range.bounds.clone());
    let mut job = load::job(&load::inputs(&args.runs)?, &mut catalog, &fresh)?;
    load::warn_of_missing_ranks(job.runs());
    job.part = range.part(&job);

    if !range.is_all() {
        load::refuse_selections(&job)?;
    }
    if range.is_given
        && let Some(member) = job.members.iter().find(|member| member.lacks_times())
    {
        let reason = match member.run.is_summary_mode() {
            true => load::NO_RECORDS_TO_CHOOSE,
            false => "its records have no timestamps for --from and --to to choose by",
        };
        return Err(format!("{}: {reason}", member.run.source).into());
    }

    let mut views = if args.json {
        ViewName::FIXED.to_vec()
    } else {
        Vec::new()
    };
    views.extend(args.views);
    let limit = args
        .limit
        .or((!args.json).then_some(DEFAULT_TABLE_ROWS))
        .filter(|&rows| rows > 0);
    let query = Query {
        sort: args.sort,
        limit,
        filter: args.filter,
        views,
    };
    let summary = Summary::of(&job, &catalog, &query);
    if summary.scopes.is_empty() && summary.spans.is_empty() {
        match &query.filter {
            Some(text) if summary.counters.is_empty() => {
                console::warn(&format!("no scope, span or counter matches \"{text}\""));
            }
            None if !range.is_all() && summary.pools.is_empty() => {
                console::warn("no scope or span ends in that range")
            }
            _ => {}
        }
    }
    let json = |out: &mut dyn Write| summary.write_json(out, None);
    console::print_result(args.json, json, |out, style| {
        // Tables that go with the JSON don't get all its views and rows.
        let usual = args.json.then(|| Query {
            limit: Some(DEFAULT_TABLE_ROWS),
            views: Vec::new(),
            ..query
        });
        let usual = usual.map(|query| Summary::of(&job, &catalog, &query));
        write_summary(out, usual.as_ref().unwrap_or(&summary), style)
    })
}

fn sort_key() -> impl TypedValueParser<Value = SortKey> {
    PossibleValuesParser::new(SortKey::NAMED.map(|(name, _)| name))
        .try_map(|name| choice(&name, &SortKey::NAMED))
}
