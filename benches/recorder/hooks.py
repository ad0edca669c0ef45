"""What a begin/end pair costs the thread that makes it."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median

from recorder import subjects
from recorder.subjects import Figures
from suite import Context, Row, Suite, progress


@dataclass(frozen=True)
class Case:
    program: str
    mode: str
    threads: int

    def __str__(self) -> str:
        return f"{self.program} {self.mode} x{self.threads}"


@dataclass(frozen=True)
class Target:
    """scopestats in `mode` takes at most `limit` times as long as the peer."""

    mode: str
    peer: str
    peer_mode: str
    limit: float


ON = {"SCOPESTATS": "1"}
WITH_POOL = ON | {"BENCH_POOL": "1"}
MODES = {
    "off": ("Off", "pair", {}),
    "filtered": ("Filtered out", "pair", {"SCOPESTATS_FILTER": "finish"}),
    "pair": ("Timed pair", "pair", ON),
    "values": ("Pair, 7 values", "values", ON),
    "untimed": ("No clock, 7 values", "values", ON | {"SCOPESTATS_CLOCK": "none"}),
    "one-value": ("Pair, 1 value", "one_value", ON),
    "monotonic": ("Monotonic clock", "pair", ON | {"SCOPESTATS_CLOCK": "monotonic"}),
    "sampled": ("Sampler, 7 values", "pair", ON | {"BENCH_SAMPLED_GROUP": ""}),
    "other-sampler": ("Sampler in another group", "pair", ON | {"BENCH_SAMPLED_GROUP": "other"}),
    "tasks": ("Two tasks", "tasks", {"SCOPESTATS_TASK": "1"}),
    "alloc": ("Alloc and free", "alloc_free", WITH_POOL),
    "resize": ("Two resizes", "resizes", WITH_POOL),
    "failed": ("Failed and waited", "failed_waited", WITH_POOL),
}
"""Each mode's title, its case in the C program, and scopestats's settings."""

POOL_MODES = ("alloc", "resize", "failed")
POOL_LIMIT = 1.5
"""What a pool's hook may cost, in task records."""

PEERS = {
    "floor": "Floor",
    "lttng": "LTTng-UST",
    "tracy-shared": "Tracy, shared",
    "tracy-static": "Tracy, static",
    "tracy-inline": "Tracy, inline C++",
    "perfetto": "Perfetto's SDK",
}
TRACY_LINKED = {"shared": ["tracy-shared"], "static": ["tracy-static", "tracy-inline"]}


def targets(link: str) -> list[Target]:
    return [
        Target("off", "lttng", "off", 2),
        Target("filtered", "floor", "pair", 0.35),
        Target("pair", "floor", "pair", 1.25),
        *(Target("pair", tracy, "pair", 1) for tracy in TRACY_LINKED[link]),
        Target("pair", "perfetto", "pair", 1),
        Target("values", "floor", "pair", 1.5),
        *(Target("values", peer, "values", 1 / 8) for peer in [*TRACY_LINKED[link], "lttng"]),
        Target("values", "perfetto", "values", 1),
        Target("untimed", "floor", "pair", 0.8),
    ]


def shared_targets() -> list[Target]:
    """How the library is linked makes little difference to these, so they are timed only shared."""
    ours = "scopestats-shared"
    return [
        Target("one-value", "floor", "pair", 1.5),
        Target("monotonic", "floor", "monotonic", 1.25),
        Target("sampled", ours, "values", 2),
        Target("other-sampler", ours, "pair", 1.3),
        *(Target(mode, ours, "tasks", POOL_LIMIT) for mode in POOL_MODES),
    ]


def comparisons(context: Context) -> Iterator[tuple[Case, Case, Target]]:
    for threads in (1, 2):
        for link in TRACY_LINKED:
            for target in targets(link):
                ours = Case(f"scopestats-{link}", target.mode, threads)
                is_slow_to_build = target.peer == "perfetto"
                if context.wants(str(ours)) and not (context.smoke and is_slow_to_build):
                    yield ours, Case(target.peer, target.peer_mode, threads), target
    for target in shared_targets():
        ours = Case("scopestats-shared", target.mode, 1)
        if context.wants(str(ours)):
            yield ours, Case(target.peer, target.peer_mode, 1), target


def is_ours(case: Case) -> bool:
    """Such a case needs no peer built, so it runs whenever another is compared with it."""
    return case.program == "floor" or case.program.startswith("scopestats")


def chosen_cases(context: Context) -> list[Case]:
    """Each case comes next to the first one that it is compared with."""
    both = (case for ours, theirs, _ in comparisons(context) for case in (ours, theirs))
    return [c for c in dict.fromkeys(both) if is_ours(c) or context.wants(str(c))]


def build(context: Context) -> None:
    if programs := {f"benches/{case.program}" for case in chosen_cases(context)}:
        context.make(*sorted(programs))


def run_case(context: Context, case: Case, lttng: subjects.Lttng | None) -> Figures:
    _, function, settings = MODES[case.mode]
    program = context.build / "benches" / case.program
    arguments = [function, "bursts", str(case.threads), "1" if context.smoke else "4"]
    if lttng and case.program == "lttng":
        return lttng.run_off(arguments) if case.mode == "off" else lttng.run_on(arguments)
    if case.program.startswith("tracy"):
        return subjects.run_tracy(program, arguments)
    if case.program == "perfetto":
        return subjects.run(program, arguments, subjects.environment())
    if case.program == "floor":
        return subjects.run(program, [case.mode, *arguments[1:]], subjects.environment())
    figures = subjects.run_scopestats(context, program, arguments, settings)
    if figures.get("waited_ns"):
        progress(f"warning: {case}: a burst did not fit the ring")
    return figures


def describe(rounds: list[Figures]) -> str:
    middle, p99, p999 = (median(r[key] for r in rounds) for key in ("median", "p99", "p999"))
    return f"{middle:.{2 if middle < 10 else 1}f} / {p99:.0f} / {p999:.0f} ns"


def compare(case: Case, ours: list[Figures], theirs: list[Figures] | None, target: Target) -> Row:
    link = case.program.removeprefix("scopestats-")
    threads = "1 thread" if case.threads == 1 else f"{case.threads} threads"
    name = f"{MODES[case.mode][0]}, {link}, {threads}"
    if theirs is None:
        return Row(name, describe(ours))
    ratio = median(a["median"] / b["median"] for a, b in zip(ours, theirs, strict=True))
    if target.limit < 1 and target.peer != "floor":
        shown, wanted = f"{1 / ratio:.1f}x faster", f"at least {1 / target.limit:g}x"
    else:
        shown, wanted = f"{ratio:.2f}x", f"at most {target.limit:g}x"
    peer = PEERS.get(target.peer, MODES[target.peer_mode][0])
    return Row(name, describe(ours), peer, describe(theirs), shown, wanted, ratio <= target.limit)


def measure(context: Context) -> list[Row]:
    results: dict[Case, list[Figures]] = {case: [] for case in chosen_cases(context)}
    with ExitStack() as stack:
        needs_lttng = any(case.program == "lttng" for case in results)
        lttng = stack.enter_context(subjects.lttng_daemon(context)) if needs_lttng else None
        for number in range(context.rounds):
            progress(f"  round {number + 1} of {context.rounds}")
            # Every other round runs backwards, so that a steady drift favours nobody.
            for case in list(results)[:: -1 if number % 2 else 1]:
                results[case].append(run_case(context, case, lttng))
    rows = [
        compare(ours, results[ours], results.get(theirs), target)
        for ours, theirs, target in comparisons(context)
    ]
    # A case whose peers were all left out still shows its own figure, once.
    compared = {row.name for row in rows if row.peer}
    return [row for row in dict.fromkeys(rows) if row.peer or row.name not in compared]


SUITE = Suite(build, measure)
