/* Clients fetch pages from a server over a link that loses packets, all in one copy of lwIP.
 * Time is simulated, so a run repeats exactly. Usage: web CLIENTS SEED */
#include <lwip/init.h>
#include <lwip/ip.h>
#include <lwip/tcp.h>
#include <lwip/timeouts.h>
#include <lwip/udp.h>
#include <scopestats.h>
#include <stdlib.h>

#include "hooks.h"

enum { FETCHES = 150, MTU = 1500, LINK_FRAMES = 1024, DELAY_MS = 5, LOSS_PERCENT = 3 };
enum { HTTP = 80, SYSLOG = 514, LARGEST_PAGE = 12000, LONGEST_RUN_MS = 3600 * 1000 };

static struct frame {
    u32_t due_ms;
    u16_t length;
    u8_t bytes[MTU];
} frames[LINK_FRAMES];
static unsigned frames_sent, frames_delivered;

static struct netif netif;
static struct udp_pcb *log_pcb;
static const char text[LARGEST_PAGE];
static unsigned seed, started, finished;
static u32_t now_ms;

u32_t sys_now(void) { return now_ms; }

static unsigned below(unsigned limit) { return (unsigned)rand_r(&seed) % limit; }

static err_t transmit(struct netif *from, struct pbuf *packet, const ip4_addr_t *to) {
    (void)from, (void)to;
    if (below(100) >= LOSS_PERCENT && frames_sent - frames_delivered < LINK_FRAMES) {
        struct frame *frame = &frames[frames_sent++ % LINK_FRAMES];
        frame->due_ms = now_ms + DELAY_MS;
        frame->length = pbuf_copy_partial(packet, frame->bytes, MTU, 0);
    }
    return ERR_OK;
}

static void deliver(void) {
    for (; frames_delivered != frames_sent; frames_delivered++) {
        const struct frame *frame = &frames[frames_delivered % LINK_FRAMES];
        if (frame->due_ms > now_ms)
            return;
        SCOPESTATS_SCOPE("receive");
        struct pbuf *packet = pbuf_alloc(PBUF_RAW, frame->length, PBUF_POOL);
        if (packet) {
            pbuf_take(packet, frame->bytes, frame->length);
            ip_input(packet, &netif);
        }
    }
}

/* A line is written into a buffer of the longest length, which is then trimmed. */
static void log_request(void) {
    SCOPESTATS_SCOPE("log");
    struct pbuf *line = pbuf_alloc(PBUF_TRANSPORT, 512, PBUF_RAM);
    if (line) {
        pbuf_realloc(line, (u16_t)(40 + below(200)));
        udp_sendto(log_pcb, line, netif_ip_addr4(&netif), SYSLOG);
        pbuf_free(line);
    }
}

/* The connection's argument is the end of what is left to send. */
static err_t send_page(void *end, struct tcp_pcb *pcb, u16_t acknowledged) {
    SCOPESTATS_SCOPE("send page");
    (void)acknowledged;
    size_t left = (size_t)((const char *)end - text);
    const u16_t length = (u16_t)LWIP_MIN(left, tcp_sndbuf(pcb));
    if (tcp_write(pcb, text, length, TCP_WRITE_FLAG_COPY) == ERR_OK)
        left -= length;
    tcp_arg(pcb, (void *)(text + left));
    if (left == 0) {
        tcp_sent(pcb, NULL);
        tcp_close(pcb);
    }
    return ERR_OK;
}

static err_t serve(void *unused, struct tcp_pcb *pcb, struct pbuf *request, err_t error) {
    (void)unused, (void)error;
    tcp_recv(pcb, NULL);
    if (!request)
        return tcp_close(pcb);
    tcp_recved(pcb, request->tot_len);
    pbuf_free(request);
    log_request();
    tcp_sent(pcb, send_page);
    return send_page((void *)(text + 1 + below(LARGEST_PAGE)), pcb, 0);
}

static err_t accepted(void *unused, struct tcp_pcb *pcb, err_t error) {
    (void)unused;
    if (error == ERR_OK)
        tcp_recv(pcb, serve);
    return error;
}

static void give_up(void *unused, err_t error) { (void)unused, (void)error, finished++; }

static err_t read_page(void *unused, struct tcp_pcb *pcb, struct pbuf *part, err_t error) {
    (void)unused, (void)error;
    if (!part) {
        finished++;
        tcp_err(pcb, NULL);
        return tcp_close(pcb);
    }
    tcp_recved(pcb, part->tot_len);
    pbuf_free(part);
    return ERR_OK;
}

static err_t ask(void *unused, struct tcp_pcb *pcb, err_t error) {
    SCOPESTATS_SCOPE("request");
    (void)unused, (void)error;
    tcp_recv(pcb, read_page);
    tcp_write(pcb, text, (u16_t)(60 + below(400)), TCP_WRITE_FLAG_COPY);
    return ERR_OK;
}

static void start_fetch(void) {
    SCOPESTATS_SCOPE("connect");
    struct tcp_pcb *pcb = tcp_new();
    tcp_err(pcb, give_up);
    started++;
    if (tcp_connect(pcb, netif_ip_addr4(&netif), HTTP, ask) != ERR_OK)
        tcp_abort(pcb);
}

static err_t set_up_link(struct netif *link) {
    link->output = transmit;
    link->mtu = MTU;
    link->flags = NETIF_FLAG_UP | NETIF_FLAG_LINK_UP;
    return ERR_OK;
}

int main(int argc, char **argv) {
    if (scopestats_init(&argc, argv) != 0 || argc != 3)
        return 2;
    const unsigned clients = (unsigned)atoi(argv[1]);
    seed = (unsigned)atoi(argv[2]);
    declare_pools();

    lwip_init();
    const ip4_addr_t address = {PP_HTONL(0x0A000001)}, mask = {PP_HTONL(0xFFFFFF00)};
    netif_set_default(netif_add(&netif, &address, &mask, &address, NULL, set_up_link, ip_input));
    log_pcb = udp_new();
    udp_bind(log_pcb, IP_ADDR_ANY, SYSLOG);
    struct tcp_pcb *server = tcp_new();
    tcp_bind(server, IP_ADDR_ANY, HTTP);
    tcp_accept(tcp_listen(server), accepted);

    for (; finished < FETCHES && now_ms < LONGEST_RUN_MS; now_ms++) {
        if (started < FETCHES && started - finished < clients)
            start_fetch();
        deliver();
        if (sys_timeouts_sleeptime() == 0) {
            SCOPESTATS_SCOPE("timers");
            sys_check_timeouts();
        }
    }
    print_first_failures();
    return finished < FETCHES;
}
