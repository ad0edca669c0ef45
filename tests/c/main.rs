//! The programs in `c_tests/`, built against the real libraries and judged by what they write.

mod harness;
#[path = "../common/skip.rs"]
mod skip;
mod trace;

mod api;
mod capped;
mod combinations;
mod compact;
mod control;
mod crashes;
mod damage;
mod disk;
mod flags;
mod flight;
mod footprint;
mod forms;
mod headers;
mod holders;
mod hosts;
mod jobs;
mod kills;
mod launchers;
mod migration;
mod min_duration;
mod misuse;
mod nodes;
mod overflow;
mod pools;
mod run;
mod sanitizers;
mod summary;
mod tags;
mod threads;
