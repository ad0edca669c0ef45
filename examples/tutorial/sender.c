/* Sends batches of messages through a queue. Usage: sender QUEUE_KIB */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t size; /* The size of the queue, in bytes. */
static uint64_t head; /* The bytes allocated so far. */
static uint64_t tail; /* The bytes released so far. */

/* A message must be in one piece, so one that would cross the end goes to the start. */
static void enqueue(uint64_t bytes) {
    const uint64_t before_end = size - head % size;
    const uint64_t skipped = bytes > before_end ? before_end : 0;
    if (head + skipped + bytes - tail >= size) {
        fputs("sender: the queue is full\n", stderr);
        exit(1);
    }
    head += skipped + bytes;
}

static void send_batch(uint64_t first_id) {
    const uint64_t previous_batch_end = head;
    for (uint64_t id = first_id; id < first_id + 4; id++) {
        enqueue((1 + id * id % 13) * 1024);
    }
    tail = previous_batch_end; /* By now the previous batch has been delivered. */
}

int main(int argc, char **argv) {
    size = argc == 2 ? strtoull(argv[1], NULL, 10) * 1024 : 0;
    if (size == 0) {
        fputs("usage: sender QUEUE_KIB\n", stderr);
        return 2;
    }
    for (uint64_t id = 1; id <= 40; id += 4)
        send_batch(id);
    puts("sender: sent 40 messages");
    return 0;
}
