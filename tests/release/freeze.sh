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

compile() { (cd "$1" && cc "$2.c" -I"$here/../../include" "$build/lib/libscopestats.a" -pthread -ldl -lm -o "$work/$2"); }
compile "$here" writer
compile "$here/../../c_tests" queue
cd "$work"
# Under a host name and a boot id of its own, so that this machine's are not saved.
echo 00000000-0000-4000-8000-000000000000 >boot
unnamed() {
    unshare --map-root-user --uts --mount sh -ec \
        'hostname example; mount --bind boot /proc/sys/kernel/random/boot_id; exec "$@"' - "$@" --scope-stats-task
}
record() { unnamed ./writer "$@"; }
record finishes --scope-stats-out trace
record finishes --scope-stats-out totals --scope-stats-mode summary
record dies --scope-stats-out killed --scope-stats-ring-size 4K --scope-stats-overflow drop
record finishes --scope-stats-out compact --scope-stats-format compact
record dies --scope-stats-out capped --scope-stats-format compact --scope-stats-max-size 1M --scope-stats-ring-size 64K
record dies --scope-stats-out flight --scope-stats-mode flight --scope-stats-keep 64K --scope-stats-ring-size 64K
record finishes --scope-stats-out triggered --scope-stats-mode flight --scope-stats-format compact --scope-stats-trigger 'heap>1%'
record finishes --scope-stats-out selected --scope-stats-min-duration 10s --scope-stats-exclude holder
record is_steered --scope-stats-out steered
record dies --scope-stats-out killed-totals --scope-stats-mode summary --scope-stats-ring-size 64K
record dies --scope-stats-out killed-compact --scope-stats-format compact --scope-stats-ring-size 64K
record floods --scope-stats-out rotated --scope-stats-max-size 256K --scope-stats-ring-size 4K
unnamed ./queue run 2000 drop-new --scope-stats-out messages --scope-stats-format compact >/dev/null
rm writer queue boot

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
cat >typed.toml <<'END'
# Its draws have no spread, so that it needs no luck.
dt = 0.25
time = 4
sample = "all"
parameters = { workers = 2, size0 = 8 }

[types]
task = { size = "integer", age = "real", urgent = "boolean", kind = ["read", "write"] }

[places]
ready = { type = "task", dynamics = { age = 1 }, initial = { count = 3, size = "size0 + index" } }
running = { type = "task", capacity = "workers", dynamics = { age = "if(urgent, 2, 1)" } }
done = 0

[[transitions]]
name = "submit"
when = "time < 1"
outputs.ready = { size = "uniform(4, 4) + gaussian(1, 0) + lognormal(0, 0)", urgent = true, kind = "write" }

[[transitions]]
name = "start"
inputs = { ready = 1 }
let.most = "ready.max(size)"
when = "ready.size == most"
outputs.running = { age = 0 }

[[transitions]]
name = "finish"
inputs = { running = 1 }
outputs = { done = 1 }
when = "running.age >= 1"

[metrics]
held = "running.sum(size)"
ages = "ready.mean(age) + ready.min(age)"
writes = "ready.count(kind == write)"
longest = "max_over_time(ready.max(age))"
finished = "firings(finish) + sum_over_time(fired(start))"

[scenarios.backlog]
parameters = { size0 = "size0 * 2" }
places = { ready = [{ size = 100 }, { count = 4, size = "size0" }] }
END
for shard in 0 1; do
    scopestats sweep model.toml --runs 10 --shard $shard/2 --json >shard$shard.json
    scopestats sweep typed.toml --scenario backlog --runs 10 --shard $shard/2 --json >typed-shard$shard.json
done

cat >commands <<'END'
expected/summary.json scopestats summary trace --json --view tree --view thread --view task --view memory --view node:
expected/totals.json scopestats summary totals --json --view tree --view thread --view task --view memory
expected/diff.json scopestats diff trace totals --json
expected/capacity.json scopestats capacity trace --json --sizes 14K..19K:1K
expected/histogram.json scopestats histogram trace --of heap --frames 2 --bins 8 --json
expected/recovered.jsonl scopestats recover killed >&2 && cat killed/scope_stats/scope_stats.jsonl
expected/queue.json scopestats capacity messages --json --sizes 400,800,1600
expected/sweep.json scopestats sweep model.toml --runs 10 --set start=4 --json
expected/merged.json scopestats merge shard0.json shard1.json --json
expected/typed.json scopestats sweep typed.toml --runs 10 --set workers=3 --dt 0.5 --json
expected/typed-merged.json scopestats merge typed-shard0.json typed-shard1.json --json
END
for run in compact triggered selected steered killed killed-totals killed-compact capped rotated flight; do
    first=
    [[ -e $run/scope_stats/scope_stats.rings && $run != killed ]] && first="scopestats recover $run >&2 && "
    echo "expected/$run.json ${first}scopestats summary $run --json --view slowest --view name"
    echo "expected/$run-diff.json scopestats diff trace $run --json"
    [[ $run == killed-totals ]] && continue
    # Recovery writes the totals in any order, and the summary has checked them.
    echo "expected/$run.jsonl scopestats export $run --format jsonl -o - | grep -v '\"aggregate\"'"
    [[ $run == selected ]] || echo "expected/$run-histogram.json scopestats histogram $run --of dur --frames 1 --json"
    [[ $run != *compact && $run != killed ]] || echo "expected/$run-capacity.json scopestats capacity $run --json"
done >>commands
cp -r . "$stored"
mkdir "$stored/expected"
while read -r expected command; do bash -ec "$command" >"$stored/$expected"; done <commands
# Line 1 and the rings are mostly padding.
find "$stored" -type f \( -name '*.jsonl' -o -path '*/scope_stats/*' \) -size +0 -exec gzip -9n {} +
