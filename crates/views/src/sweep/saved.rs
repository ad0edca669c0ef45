//! An outcome as the command's JSON.

use std::io::{self, Write};

use scopestats_compute::Outcome;
use scopestats_samples::{QUANTILES, Quantiles};

/// An outcome's JSON, with what only the command knows.
#[derive(serde::Serialize)]
pub struct Saved<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<&'a str>,
    #[serde(flatten)]
    pub outcome: &'a Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantiles: Option<&'a Quantiles>,
}

impl Saved<'_> {
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        Ok(serde_json::to_writer(out, self)?)
    }
}

/// For each metric, a list for each of [`QUANTILES`], which has that figure of each frame.
pub fn quantiles_by_bin(outcome: &Outcome) -> Vec<serde_json::Map<String, serde_json::Value>> {
    let of_metric = |metric| {
        let column = |share| {
            outcome
                .frames(metric)
                .map(|it| it.quantile(share))
                .collect()
        };
        let columns = QUANTILES.map(|(name, share)| (name.to_owned(), column(share)));
        columns.into_iter().collect()
    };
    (0..outcome.series.len()).map(of_metric).collect()
}
