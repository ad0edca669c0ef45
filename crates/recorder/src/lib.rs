//! All that runs inside a profiled program: hooks, ring buffers and the collector, and also recovery.
//!
//! A module uses only those before it in this order: `abi`, `config`, `ring`, `record`, `collect`,
//! `snapshot`, `session`.

pub mod abi;
pub mod collect;
pub mod config;
pub mod record;
pub mod ring;
pub mod session;
pub mod snapshot;
