//! A model as text. A shard's fingerprint hashes it, so for a net of plain counts it must not change.

use std::fmt::{Debug, Formatter, Result};

use super::{Model, Place, Transition};

impl Debug for Model {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let mut fields = out.debug_struct("Model");
        (fields.field("dt", &self.dt))
            .field("last_frame", &self.last_frame)
            .field("samples_all", &self.samples_all)
            .field("parameters", &self.parameters)
            .field("places", &self.places)
            .field("transitions", &self.transitions)
            .field("metrics", &self.metrics);
        if self.graph.is_used() {
            fields.field("graph", &self.graph);
        }
        fields.finish()
    }
}

impl Debug for Place {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let mut fields = out.debug_struct("Place");
        (fields.field("name", &self.name))
            .field("initial", &self.initial)
            .field("capacity", &self.capacity);
        if let Some(tokens) = &self.tokens {
            fields.field("tokens", tokens);
        }
        fields.finish()
    }
}

/// The rate's role has the name.
impl Debug for Transition {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let mut fields = out.debug_struct("Transition");
        (fields.field("inputs", &self.inputs))
            .field("outputs", &self.outputs)
            .field("reads", &self.reads)
            .field("inhibitors", &self.inhibitors)
            .field("rate", &self.rate);
        if self.is_predicate || self.tokens.arcs.len() + self.tokens.made.len() > 0 {
            (fields.field("is_predicate", &self.is_predicate)).field("tokens", &self.tokens);
        }
        fields.finish()
    }
}
