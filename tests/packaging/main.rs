//! What ships, used as a user would: the installed tree, the packages, the examples and the adapter.

mod benchmarks;
mod dist;
mod examples;
mod installed;
mod lua;
mod manual;
mod python;
mod simpler;
#[path = "../common/skip.rs"]
mod skip;
mod support;
mod vendored;
