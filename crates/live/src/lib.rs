//! The handlers of the live pages: a run as it happens, and a model with sliders.

pub mod model;
pub mod run;
