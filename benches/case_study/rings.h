/* zstd's two rings as scopestats resources. Included in zstdmt_compress.c, after its context. */
#include <stdio.h>
#include <stdlib.h>

static uint64_t posted_bytes;
/* Set on the thread that streams. The workers would race with it, so their scopes take no values.
 */
static _Thread_local const ZSTDMT_CCtx *streamed;

static void sample_rings(void *unused, scopestats_sample *sample) {
    (void)unused;
    if (!streamed)
        return;
    sample->values[0] = streamed->doneJobID;
    sample->values[1] = streamed->nextJobID;
    sample->values[2] = streamed->consumed;
    sample->values[3] = posted_bytes;
}

/* $JOB_SLOTS and $INPUT_BYTES shrink the rings, to set predictions against real runs. */
static void shrink_rings(ZSTDMT_CCtx *mtctx) {
    const char *slots = getenv("JOB_SLOTS"), *bytes = getenv("INPUT_BYTES");
    if (slots)
        mtctx->jobIDMask &= (unsigned)strtoul(slots, NULL, 10) - 1;
    if (bytes)
        mtctx->roundBuff.capacity = MIN(mtctx->roundBuff.capacity, strtoul(bytes, NULL, 10));
}

/* For a process that makes one frame, since zstd's counts restart with each. */
static void declare_rings(ZSTDMT_CCtx *mtctx) {
    if (streamed)
        return;
    streamed = mtctx;
    shrink_rings(mtctx);
    scopestats_declare("jobs", SCOPESTATS_RING, "slots");
    scopestats_set_capacity("jobs", 0, mtctx->jobIDMask + 1);
    scopestats_set_rule("jobs", "allocator", "slots");
    scopestats_set_rule("jobs", "release", "scope");
    scopestats_set_rule("jobs", "power-of-two", "yes");

    /* Sections are all of one size, so they pack as slots do. Each job also reads the end of the
     * section before its own. */
    char overlap[24];
    snprintf(overlap, sizeof overlap, "%zu", mtctx->targetPrefixSize);
    scopestats_declare("input", SCOPESTATS_RING, "bytes");
    scopestats_set_capacity("input", 0, mtctx->roundBuff.capacity);
    scopestats_set_rule("input", "allocator", "slots");
    scopestats_set_rule("input", "release", "scope");
    scopestats_set_rule("input", "reserved", overlap);
    scopestats_set_sampler(NULL, sample_rings, NULL);
}

static void record_job(const ZSTDMT_jobDescription *job) {
    posted_bytes += job->src.size;
    SCOPESTATS_TASK(job->jobID + 1, NULL, 0);
    SCOPESTATS_SPAN_BEGIN("job", job->jobID + 1, 0);
}
