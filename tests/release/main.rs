//! What a release promises: programs keep working, and stored data keeps opening.

#[allow(dead_code, reason = "the command line's tests use the rest")]
#[path = "../cli/support.rs"]
mod support;

mod abi;
mod help;
mod programs;
#[path = "../common/skip.rs"]
mod skip;
mod stored;
