//! A profiler that C and C++ runtimes link in.
//!
//! The product is the C interface in `include/scopestats.h` and the `scopestats` command.
//! The crate has no Rust interface. `docs/architecture.md` maps the modules.

mod abi;
mod analysis;
mod collect;
mod config;
mod error;
mod ffi;
mod os;
mod record;
mod report;
mod ring;
mod session;
mod snapshot;
#[cfg(feature = "sweep")]
mod sweep;
mod trace;

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod export;
#[cfg(feature = "cli")]
mod timeline;

#[cfg(all(test, feature = "sweep"))]
#[path = "../tests/common/skip.rs"]
mod skip;

/// The entry point of the `scopestats` binary, which is its only caller.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as cli_main;
