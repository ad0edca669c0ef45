//! The C interface. It checks pointers, keeps panics in and stores error text; it has no logic.
//!
//! The comments on its functions go into the header. These hold for all of them:
//!
//! - A function that returns `int` gives 0 for success, and else -1 with the reason in
//!   `scopestats_last_error` and its kind in `scopestats_last_error_code`.
//! - A pointer is NULL or valid for what its type and the count beside it say, and a string ends in
//!   NUL. That is each function's whole safety contract unless it says more.
//! - A NULL that is not allowed is an error, or in a hook is counted; it is never followed.
//! - The library copies what it keeps.

#![allow(
    clippy::missing_safety_doc,
    reason = "the contract is stated once, above"
)]

mod control;
mod declare;
mod forms;
mod guard;
mod hooks;
mod last_error;
mod pointers;
mod pools;
mod summary;
#[cfg(feature = "sweep")]
mod sweep;
