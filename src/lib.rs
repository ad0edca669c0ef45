//! A profiler that C and C++ runtimes link in.
//!
//! The product is the C interface in `include/scopestats.h` and the `scopestats` command. Neither
//! this crate nor those in `crates/` have a Rust interface. `docs/architecture.md` maps them.

mod ffi;
#[cfg(feature = "sweep")]
mod sweep;
