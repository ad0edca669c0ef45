/* The second half of lwip_replay.c: lwIP's heap with the 32-bit offsets of a large MEM_SIZE. */
#define WIDE
#include "lwip_replay.c" /* NOLINT(bugprone-suspicious-include) */
