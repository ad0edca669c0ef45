/* The bookkeeping of a server's pool of buffers, with the hooks that size it. */
#include <scopestats.h>

enum { SIZE = 64, REQUESTS = 100, CLIENTS = 4, MOST_PARTS = 5 };
static int in_use[SIZE];

/* Returns a buffer's number, or -1. */
static int take(void) {
    for (int buffer = 0; buffer < SIZE; buffer++) {
        if (!in_use[buffer]) {
            in_use[buffer] = 1;
            SCOPESTATS_ALLOC("buffers", buffer, 1);
            return buffer;
        }
    }
    SCOPESTATS_FAILED("buffers", 1);
    return -1;
}

static void give_back(int buffer) {
    if (buffer < 0)
        return;
    SCOPESTATS_FREE("buffers", buffer);
    in_use[buffer] = 0;
}

/* The buffers of a reply, which are held until its client has read them. */
struct client {
    int parts, buffers[MOST_PARTS];
};

static void read_reply(struct client *client) {
    while (client->parts > 0)
        give_back(client->buffers[--client->parts]);
}

static void reply(struct client *client, int parts) {
    SCOPESTATS_SCOPE("reply");
    while (client->parts < parts)
        client->buffers[client->parts++] = take();
}

static void handle(struct client *client, int request) {
    SCOPESTATS_SCOPE("handle");
    const int buffer = take();
    reply(client, 1 + request * request % MOST_PARTS);
    give_back(buffer);
}

int main(int argc, char **argv) {
    scopestats_init(&argc, argv);
    scopestats_declare("buffers", SCOPESTATS_POOL, "slots");
    scopestats_set_capacity("buffers", 0, SIZE);
    scopestats_set_rule("buffers", "allocator", "slots");

    static struct client clients[CLIENTS];
    for (int request = 0; request < REQUESTS + CLIENTS; request++) {
        read_reply(&clients[request % CLIENTS]);
        if (request < REQUESTS)
            handle(&clients[request % CLIENTS], request);
    }
    return 0;
}
