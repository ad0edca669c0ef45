//! The hooks.
//!
//! Each hook has [`fast`] forms, which handle the usual calls in a few instructions or decline, and
//! a [`general`] form, which handles every call. After a thread's and a site's first use none takes
//! a lock. None ever calls the allocator.

mod epoch;
pub mod fast;
pub mod general;
mod groups;
mod instances;
mod mailbox;
mod migration;
mod name;
mod pool;
pub mod pools;
mod recorder;
mod run;
mod sampler;
mod site;
mod stack;
pub mod tags;
mod thread;
mod token;
mod window;
mod writer;
#[cfg(target_arch = "x86_64")]
pub mod x86_64;

pub(crate) use groups::group_named;
pub(crate) use instances::Instances;
pub(crate) use mailbox::Mailbox;
pub(crate) use run::{Clock, Run};
pub(crate) use sampler::Samplers;
pub(crate) use site::SiteRegistry;
pub(crate) use thread::{
    forget_in_child, keep_thread_through_fork, leave_run, prepare_threads, tid_in,
};
