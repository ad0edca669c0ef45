//! The sweeps, through the command and the C interface, on the processor and on real shaders.

#[allow(dead_code, reason = "the command line's tests use the rest")]
#[path = "../cli/support.rs"]
mod support;

mod bias;
mod c_api;
mod capacity;
mod capacity_odd;
mod capacity_pools;
mod capacity_queues;
mod capacity_replay;
mod capacity_time;
mod capacity_unsure;
mod check;
mod engine;
mod errors;
mod expected;
mod gpu;
mod gpu_tokens;
mod histogram;
mod nets;
mod petrinaut;
mod petrinaut_errors;
mod pictures;
mod reference;
mod rules;
#[path = "../common/skip.rs"]
mod skip;
mod typed_sweeps;
mod typed_toml;
