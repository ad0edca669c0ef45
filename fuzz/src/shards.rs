//! The merging of a sweep's shards, which come from other machines.

use std::io;

use scopestats_nets::Merger;

use crate::{Target, fixture};

pub const TARGET: Target = Target { seeds, check };

fn seeds() -> Vec<Vec<u8>> {
    let shard = |version, n| fixture(&format!("tests/release/format-{version}/shard{n}.json"));
    [1, 2]
        .map(|it| [shard(it, 0), shard(it, 1)].concat())
        .into()
}

fn check(input: &[u8]) -> bool {
    let mut merger = Merger::default();
    let mut shards = serde_json::Deserializer::from_slice(input).into_iter();
    shards.all(|shard| shard.is_ok_and(|it| merger.add(it).is_ok()))
        && (merger.finish()).is_ok_and(|it| serde_json::to_writer(io::sink(), &it).is_ok())
}
