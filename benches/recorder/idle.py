"""What the collector takes while the host's threads sleep."""

from collections.abc import Iterator

from recorder import subjects
from suite import Context, Row, Suite

PROGRAM = "benches/idle"


def build(context: Context) -> None:
    if context.wants("idle"):
        context.make(PROGRAM)


def measure(context: Context) -> Iterator[Row]:
    if not context.wants("idle"):
        return
    threads, milliseconds = (10, 100) if context.smoke else (1000, 3000)

    def share(counters: int) -> float:
        program, arguments = context.build / PROGRAM, [threads, counters, milliseconds]
        words = [str(argument) for argument in arguments]
        return subjects.run_scopestats(context, program, words, {"SCOPESTATS": "1"})["share"]

    many, one = share(1024), share(1)
    texts = f"{many:.1%} of a core", "1 counter", f"{one:.1%}", f"{many / one:.1f}x"
    yield Row(f"Idle, {threads:,} threads, 1,024 counters", *texts, "at most 5%", many <= 0.05)


SUITE = Suite(build, measure)
