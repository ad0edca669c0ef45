//! The sweeps, through the command and the C interface, on the processor and on real shaders.
#![cfg(feature = "cli")]

#[allow(dead_code, reason = "the command line's tests use the rest")]
#[path = "../cli/support.rs"]
mod support;

mod c_api;
mod capacity;
mod capacity_odd;
mod capacity_unsure;
mod engine;
mod errors;
mod histogram;
mod nets;
mod pictures;
mod reference;
mod rules;
#[path = "../common/skip.rs"]
mod skip;
