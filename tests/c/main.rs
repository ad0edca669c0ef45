//! The programs in `c_tests/`, built against the real libraries and judged by what they write.

mod harness;
#[path = "../common/skip.rs"]
mod skip;
mod trace;

mod api;
#[cfg(feature = "cli")]
mod crashes;
#[cfg(feature = "cli")]
mod damage;
mod disk;
mod flags;
mod footprint;
mod headers;
mod hosts;
mod jobs;
#[cfg(feature = "cli")]
mod launchers;
mod migration;
mod misuse;
#[cfg(feature = "cli")]
mod nodes;
mod overflow;
mod sanitizers;
#[cfg(feature = "cli")]
mod summary;
mod threads;
