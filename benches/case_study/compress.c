/* Streams a file through zstd's multi-threaded compressor, and prints what came out.
 *
 * Usage: compress FILE REPEATS BLOCK_BYTES [scopestats flags]
 */
#define ZSTD_STATIC_LINKING_ONLY
#include <scopestats.h>
#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

enum { WORKERS = 2, CHUNK = 128 << 10 };

static size_t checked(size_t result) {
    if (ZSTD_isError(result)) {
        fprintf(stderr, "compress: %s\n", ZSTD_getErrorName(result));
        exit(1);
    }
    return result;
}

/* Returns how many bytes came out. */
static size_t feed(ZSTD_CCtx *context, ZSTD_inBuffer input, ZSTD_EndDirective directive) {
    static char discarded[CHUNK];
    size_t produced = 0;
    size_t left;
    do {
        ZSTD_outBuffer output = {discarded, sizeof discarded, 0};
        left = checked(ZSTD_compressStream2(context, &output, &input, directive));
        produced += output.pos;
    } while (directive == ZSTD_e_end ? left > 0 : input.pos < input.size);
    return produced;
}

int main(int argc, char **argv) {
    if (scopestats_init(&argc, argv) != 0)
        fprintf(stderr, "not profiling: %s\n", scopestats_last_error());
    FILE *file = argc == 4 ? fopen(argv[1], "rb") : NULL;
    if (!file) {
        fputs("usage: compress FILE REPEATS BLOCK_BYTES, with a file that can be read\n", stderr);
        return 2;
    }
    ZSTD_CCtx *context = ZSTD_createCCtx();
    checked(ZSTD_CCtx_setParameter(context, ZSTD_c_nbWorkers, WORKERS));
    checked(ZSTD_CCtx_setParameter(context, ZSTD_c_maxBlockSize, (int)strtol(argv[3], NULL, 10)));

    static char chunk[CHUNK];
    size_t produced = 0;
    for (long repeats = strtol(argv[2], NULL, 10); repeats > 0; repeats--) {
        rewind(file);
        for (size_t size; (size = fread(chunk, 1, sizeof chunk, file)) > 0;)
            produced += feed(context, (ZSTD_inBuffer){chunk, size, 0}, ZSTD_e_continue);
    }
    produced += feed(context, (ZSTD_inBuffer){NULL, 0, 0}, ZSTD_e_end);
    ZSTD_freeCCtx(context);
    fclose(file);
    printf("%zu\n", produced);
    return 0;
}
