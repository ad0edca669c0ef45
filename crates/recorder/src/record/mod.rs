//! The hooks.
//!
//! Each hook has a [`fast`] form, which handles the usual call in a few instructions or declines,
//! and a [`general`] form, which handles every call. After a thread's and a site's first use
//! neither takes a lock. Neither ever calls the allocator.

pub mod fast;
pub mod general;
mod groups;
mod lane;
mod mailbox;
mod migration;
mod name;
mod pool;
mod run;
mod sampler;
mod site;
mod stack;
mod thread;

pub use groups::group_named;
pub use mailbox::Mailbox;
pub use run::{Clock, Run};
pub use sampler::Samplers;
pub use site::SiteRegistry;
pub use thread::{Muted, forget_in_child, keep_thread_through_fork, leave_run, prepare_threads};
