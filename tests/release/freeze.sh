#!/usr/bin/env bash
# Saves files of the current formats, and what the commands make of them, for stored.rs.
#
# Usage: freeze.sh NEW_FOLDER BUILD_FOLDER, such as tests/release/format-2 build/release
set -euo pipefail
here=$(realpath "$(dirname "$0")") build=$(realpath "$2")
export PATH=$build/bin:$PATH
mkdir "$1"
stored=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

(cd "$here" && cc writer.c -I../../include "$build/lib/libscopestats.a" -pthread -ldl -lm -o "$work/writer")
cd "$work"
# Under a host name of its own, so that this machine's is not saved.
record() { unshare --map-root-user --uts sh -c 'hostname example; exec ./writer "$@"' - "$@" --scope-stats-task; }
record finishes --scope-stats-out trace
record finishes --scope-stats-out totals --scope-stats-mode summary
record dies --scope-stats-out killed --scope-stats-ring-size 4K --scope-stats-overflow drop
record finishes --scope-stats-out compact --scope-stats-format compact
record dies --scope-stats-out capped --scope-stats-format compact --scope-stats-max-size 1M --scope-stats-ring-size 64K
record dies --scope-stats-out flight --scope-stats-mode flight --scope-stats-keep 64K --scope-stats-ring-size 64K
rm writer

cat >model.toml <<'END'
# Its rates are so high that it needs no luck.
dt = 0.5
time = 4
sample = "all"
parameters = { start = 3, speed = 1e9 }

[places]
source = "start + 2"
queue = { initial = 0, capacity = 2 }
done = 0
gate = 1

[[transitions]]
name = "arrive"
inputs = { source = 1 }
outputs = { queue = 1 }
reads = { gate = 1 }
rate = "speed * max(source, 1)"

[[transitions]]
inputs = { queue = 2 }
outputs = { done = 1 }
inhibitors = { done = 2 }
rate = 1e9

[metrics]
done = "done"
mixed = "if(queue >= 1, min(pow(queue, 2), 3) / 2, -sqrt(4)) + exp(0) * log(1)"
END
for shard in 0 1; do scopestats sweep model.toml --runs 10 --shard $shard/2 --json >shard$shard.json; done

cat >commands <<'END'
expected/summary.json scopestats summary trace --json --view tree --view thread --view task --view memory --view node:
expected/totals.json scopestats summary totals --json --view tree --view thread --view task --view memory
expected/diff.json scopestats diff trace totals --json
expected/capacity.json scopestats capacity trace --json --sizes 14K..19K:1K
expected/histogram.json scopestats histogram trace --of heap --frames 2 --bins 8 --json
expected/recovered.jsonl scopestats recover killed >&2 && cat killed/scope_stats/scope_stats.jsonl
expected/killed.json scopestats summary killed --json
expected/compact.jsonl scopestats export compact --format jsonl -o -
expected/capped.json scopestats recover capped >&2 && scopestats summary capped --json
expected/flight.json scopestats recover flight >&2 && scopestats summary flight --json
expected/sweep.json scopestats sweep model.toml --runs 10 --set start=4 --json
expected/merged.json scopestats merge shard0.json shard1.json --json
END
cp -r . "$stored"
mkdir "$stored/expected"
while read -r expected command; do bash -ec "$command" >"$stored/$expected"; done <commands
# Line 1 and the rings are mostly padding.
find "$stored" \( -name '*.jsonl' -o -name '*.compact' -o -name '*.totals' -o -name '*.rings' \) -exec gzip -9n {} +
