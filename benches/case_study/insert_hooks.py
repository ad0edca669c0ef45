"""Copies a source file of zstd, Redis or SQLite, with hooks put in. See docs/case-study.md.

Usage: insert_hooks.py SOURCE COPY
"""

import re
import sys
from pathlib import Path


def start_of(function: str) -> str:
    return rf"\b{function}\([^;{{)]*\)\s*{{"


def within(function: str, pattern: str) -> str:
    return rf"{start_of(function)}.*?{pattern}"


SLOT_TAKEN = 'SCOPESTATS_ALLOC("lookaside", pBuf, 1);'
SLOT_RETURNED = 'SCOPESTATS_FREE("lookaside", pBuf);'
TAG_WITH_KEY = """
#ifdef WITH_KEYS
    if (c->argc > 1 && sdsEncodedObject(c->argv[1]))
        SCOPESTATS_TAG(c->argv[1]->ptr, sdslen(c->argv[1]->ptr));
#endif
"""

# For each file: a pattern, and what goes after its first match.
HOOKS = {
    "mpmc_blocking_q.h": [
        (
            within("enqueue", r"lock\(queue_mutex_\);"),
            "const bool waits = q_.full(); "
            "const auto start = waits ? Clock::now() : Clock::time_point();",
        ),
        (within("enqueue", r"pop_cv_.wait\(.*?}\);"), "if (waits) hooks::wait_ended(start);"),
        (within("enqueue", r"q_.push_back\(.*?;"), "hooks::push();"),
        (within("enqueue_nowait", r"lock\(queue_mutex_\);"), "if (q_.full()) hooks::overrun();"),
        (within("enqueue_nowait", r"q_.push_back\(.*?;"), "hooks::push();"),
        (within("dequeue_for", r"q_.pop_front\(\);"), "hooks::pop();"),
    ],
    "zstd_compress.c": [
        (within("ZSTD_compress_frameChunk", r"\bwhile\b.*?{"), 'SCOPESTATS_SCOPE("block");'),
        (start_of("ZSTD_buildSeqStore"), 'SCOPESTATS_SCOPE("find matches");'),
    ],
    "zstdmt_compress.c": [
        (r"\bstruct ZSTDMT_CCtx_s {.*?\n};", '\n#include "rings.h"'),
        (start_of("ZSTDMT_compressStream_generic"), "declare_rings(mtctx);"),
        (start_of("ZSTDMT_createCompressionJob"), 'SCOPESTATS_SCOPE("post");'),
        (r"\bPOOL_tryAdd\(.*?;", "record_job(&mtctx->jobs[jobID]);"),
        (r"\bPOOL_tryAdd\(.*?else {", 'SCOPESTATS_COUNT("no_free_worker", 1);'),
        (start_of("ZSTDMT_flushProduced"), 'SCOPESTATS_SCOPE("flush");'),
        (start_of("ZSTDMT_compressionJob"), 'SCOPESTATS_SCOPE("compress");'),
        (r"\b_endJob:", "SCOPESTATS_SPAN_END(job->jobID + 1);"),
    ],
    "sqlite3.c": [
        (r"#include <assert.h>\n#include <stddef.h>", "\n#include <scopestats.h>"),
        (start_of("int sqlite3RunParser"), 'SCOPESTATS_SCOPE("parse");'),
        (start_of("int sqlite3Select"), 'SCOPESTATS_SCOPE("compile select");'),
        (start_of("int sqlite3_step"), 'SCOPESTATS_SCOPE("step");'),
        (within("sqlite3DbMallocRawNN", r"pFree = pBuf->pNext;"), SLOT_TAKEN),
        (within("sqlite3DbMallocRawNN", r"pInit = pBuf->pNext;"), SLOT_TAKEN),
        (r"lookaside\.anStat\[2\]\+\+;", 'SCOPESTATS_FAILED("lookaside", 1);'),
        (within("sqlite3DbFreeNN", r"\.pFree = pBuf;"), SLOT_RETURNED),
        (within("sqlite3DbNNFreeNN", r"\.pFree = pBuf;"), SLOT_RETURNED),
    ],
    "speedtest1.c": [
        (r"#include <stdio.h>", "\n#include <scopestats.h>"),
        (start_of("int main"), "if (scopestats_init(&argc, argv) != 0) return 1;"),
        (
            r"pLook = malloc\(.*?;",
            'scopestats_declare("lookaside", SCOPESTATS_POOL, "slots");'
            'scopestats_set_capacity("lookaside", 0, nLook);'
            'scopestats_set_rule("lookaside", "allocator", "slots");',
        ),
    ],
    "server.c": [
        (r'#include "server.h"', "\n#include <scopestats.h>"),
        (start_of("void call"), f'SCOPESTATS_SCOPE("command");{TAG_WITH_KEY}'),
        (start_of("int main"), "if (scopestats_init(&argc, argv) != 0) return 1;"),
    ],
}


def main() -> None:
    source, copy = map(Path, sys.argv[1:])
    text = source.read_text()
    for pattern, hook in HOOKS[source.name]:
        if not (place := re.search(pattern, text, re.DOTALL)):
            sys.exit(f"{source} has no place for {hook.strip()}")
        text = f"{text[: place.end()]} {hook}{text[place.end() :]}"
    copy.write_text(text)


if __name__ == "__main__":
    main()
