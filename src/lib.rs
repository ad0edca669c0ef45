//! A profiler that C and C++ runtimes link in.
//!
//! The product is the C interface in `include/scopestats.h` and the `scopestats` command.
//! The crate has no Rust interface. `docs/architecture.md` maps the modules.

mod abi;
mod collect;
mod config;
mod error;
mod ffi;
mod os;
mod record;
mod ring;
mod session;

#[cfg(feature = "cli")]
mod analysis;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod export;
#[cfg(feature = "cli")]
mod report;
#[cfg(feature = "cli")]
mod trace;

/// The entry point of the `scopestats` binary, which is its only caller.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as cli_main;
