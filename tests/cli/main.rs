//! Tests of the `scopestats` command, run as its users run it.

mod aiperf;
mod console;
mod diff;
mod export;
mod export_pools;
mod folders;
mod health;
mod memory;
mod pools;
mod reading;
mod recipes;
mod report;
mod server;
mod simpler;
#[path = "../common/skip.rs"]
mod skip;
mod summary;
mod support;
mod swim_lane;
