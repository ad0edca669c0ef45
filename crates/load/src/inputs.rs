//! From RUN arguments to inputs, and their records to a visitor.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use scopestats_console::{Progress, messages, warn};
use scopestats_model::error::Failure;
use scopestats_model::{Catalog, Meta, Writer};
use scopestats_reader::{self as reader, Input, Visitor};
use scopestats_recorder::collect::writer_of;

pub fn inputs(runs: &[PathBuf]) -> Result<Vec<Input>, Failure> {
    let mut inputs = Vec::new();
    for run in runs {
        let found = reader::find(run)?;
        if !found.left_out.is_empty() {
            warn(&format!(
                "reading each process of the newest job once; left out: {}",
                found.left_out.join(", ")
            ));
        }
        if messages::are_wanted() && has_reruns(&found.inputs) {
            warn(&format!(
                "{} has several runs of one process, which are read together; for one of them, pass \
                 its block's object or its file",
                run.display()
            ));
        }
        inputs.extend(found.inputs);
    }
    for input in &mut inputs {
        input.writer = input.path().map_or(Writer::Gone, writer_of);
    }
    Ok(inputs)
}

/// As a notebook's cell leaves them when it is run again.
fn has_reruns(inputs: &[Input]) -> bool {
    let mut seen = HashSet::new();
    let is_repeat = |meta: Meta| {
        let texts = ["host", "program"].map(|key| meta.text(key).map(str::to_owned));
        (meta.number("pid")).is_some_and(|pid| !seen.insert((pid, meta.number("rank"), texts)))
    };
    inputs.len() > 1 && inputs.iter().filter_map(Input::meta).any(is_repeat)
}

pub fn refuse_to_overwrite(inputs: &[Input], output: &Path) -> Result<(), Failure> {
    let output = output.canonicalize().ok().filter(|path| path.is_file());
    let is_output = |input: &&Input| {
        output.is_some() && input.path().and_then(|it| it.canonicalize().ok()) == output
    };
    match inputs.iter().find(is_output) {
        Some(input) => {
            Err(format!("{}: it is an input, so it can't be the output", input.name).into())
        }
        None => Ok(()),
    }
}

/// Reads every input into `visitor`, behind one progress bar.
pub fn stream(
    inputs: &[Input],
    catalog: &mut Catalog,
    visitor: &mut impl Visitor,
) -> Result<(), reader::Error> {
    let progress = Progress::new(inputs.iter().map(Input::size).sum());
    (inputs.iter()).try_for_each(|input| read_one(input, catalog, visitor, &progress))
}

pub fn read_one(
    input: &Input,
    catalog: &mut Catalog,
    visitor: &mut impl Visitor,
    progress: &Progress,
) -> Result<(), reader::Error> {
    let done = progress.position();
    reader::read(input, catalog, visitor, |bytes| progress.set(done + bytes))
}
