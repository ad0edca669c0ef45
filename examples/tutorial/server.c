/* Answers requests with buffers from a fixed pool. Usage: server BUFFERS */
#include <stdio.h>
#include <stdlib.h>

enum { REQUESTS = 200, MOST_BUFFERS = 1000 };
static int size;                    /* How many buffers the pool has. */
static int in_use[MOST_BUFFERS];    /* By buffer. */
static int sent_with[MOST_BUFFERS]; /* The request at which a reply's buffer will have been sent. */
static int refused;

/* Returns a buffer's number, or -1. */
static int take(void) {
    for (int buffer = 0; buffer < size; buffer++) {
        if (!in_use[buffer]) {
            in_use[buffer] = 1;
            return buffer;
        }
    }
    refused++;
    return -1;
}

static void give_back(int buffer) {
    in_use[buffer] = 0;
    sent_with[buffer] = 0;
}

static void reply(int request) {
    for (int part = 0; part <= request * request % 7; part++) {
        const int buffer = take();
        if (buffer >= 0)
            sent_with[buffer] = request + 1 + request % 11; /* Some clients are slow. */
    }
}

static void handle(int request) {
    const int buffer = take();
    if (buffer < 0)
        return;
    if (request % 9 == 0) /* The request is malformed. */
        return;
    reply(request);
    give_back(buffer);
}

int main(int argc, char **argv) {
    size = argc == 2 ? atoi(argv[1]) : 0;
    if (size < 1 || size > MOST_BUFFERS) {
        fputs("usage: server BUFFERS\n", stderr);
        return 2;
    }
    for (int now = 1; now <= REQUESTS + 11; now++) {
        for (int buffer = 0; buffer < size; buffer++) {
            if (sent_with[buffer] == now)
                give_back(buffer);
        }
        if (now <= REQUESTS)
            handle(now);
    }
    printf("server: requests for a buffer that were refused: %d\n", refused);
    return 0;
}
