/* Clients shake hands with a server, in memory and in turns.
 * Mbed TLS takes all that they need from its static heap. Its random numbers are seeded, so every
 * run is the same. Prints the first allocation that failed, or 0.
 *
 * Usage: handshakes HEAP_BYTES CLIENTS */
#include <mbedtls/certs.h>
#include <mbedtls/hmac_drbg.h>
#include <mbedtls/memory_buffer_alloc.h>
#include <mbedtls/ssl.h>
#include <scopestats.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 1 << 20, MOST_CLIENTS = 8, PIPE_BYTES = 8192 };

/* The linker's --wrap sends Mbed TLS's calls here. NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_mbedtls_calloc(size_t count, size_t size);
void __real_mbedtls_free(void *block);

void *__wrap_mbedtls_calloc(size_t count, size_t size) {
    static unsigned long allocations;
    void *block = __real_mbedtls_calloc(count, size);
    if (count * size == 0)
        return block;
    allocations++;
    if (!block) {
        SCOPESTATS_FAILED("heap", count * size);
        printf("%lu\n", allocations);
        exit(0);
    }
    SCOPESTATS_ALLOC("heap", block, count * size);
    return block;
}

void __wrap_mbedtls_free(void *block) {
    if (block)
        SCOPESTATS_FREE("heap", block);
    __real_mbedtls_free(block);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* One end of a connection, with the bytes that it has not read yet. */
struct end {
    mbedtls_ssl_context ssl;
    struct end *peer;
    unsigned char unread[PIPE_BYTES];
    size_t length;
};

static void check(int status) {
    if (status < 0 && status != MBEDTLS_ERR_SSL_WANT_READ) {
        fprintf(stderr, "handshakes: Mbed TLS failed with -0x%04x\n", (unsigned)-status);
        exit(1);
    }
}

static int send_bytes(void *from, const unsigned char *bytes, size_t length) {
    struct end *to = ((struct end *)from)->peer;
    if (length > PIPE_BYTES - to->length)
        return MBEDTLS_ERR_SSL_WANT_WRITE;
    memcpy(to->unread + to->length, bytes, length);
    to->length += length;
    return (int)length;
}

static int receive_bytes(void *at, unsigned char *bytes, size_t most) {
    struct end *end = at;
    const size_t length = most < end->length ? most : end->length;
    memcpy(bytes, end->unread, length);
    end->length -= length;
    memmove(end->unread, end->unread + length, end->length);
    return length ? (int)length : MBEDTLS_ERR_SSL_WANT_READ;
}

static mbedtls_hmac_drbg_context generator;
static mbedtls_x509_crt authority, certificate;
static mbedtls_pk_context key;
static mbedtls_ssl_config configs[2]; /* By MBEDTLS_SSL_IS_CLIENT and MBEDTLS_SSL_IS_SERVER. */

static void configure(void) {
    SCOPESTATS_SCOPE("configure");
    const unsigned char seed[] = "handshakes";
    const mbedtls_md_info_t *hash = mbedtls_md_info_from_type(MBEDTLS_MD_SHA256);
    check(mbedtls_hmac_drbg_seed_buf(&generator, hash, seed, sizeof seed));
    check(mbedtls_x509_crt_parse_der(&authority, mbedtls_test_ca_crt_rsa_sha256_der,
                                     mbedtls_test_ca_crt_rsa_sha256_der_len));
    check(mbedtls_x509_crt_parse_der(&certificate, mbedtls_test_srv_crt_rsa_sha256_der,
                                     mbedtls_test_srv_crt_rsa_sha256_der_len));
    check(mbedtls_pk_parse_key(&key, mbedtls_test_srv_key_rsa_der, mbedtls_test_srv_key_rsa_der_len,
                               NULL, 0));
    for (int side = 0; side < 2; side++) {
        check(mbedtls_ssl_config_defaults(&configs[side], side, MBEDTLS_SSL_TRANSPORT_STREAM,
                                          MBEDTLS_SSL_PRESET_DEFAULT));
        mbedtls_ssl_conf_rng(&configs[side], mbedtls_hmac_drbg_random, &generator);
    }
    mbedtls_ssl_conf_ca_chain(&configs[MBEDTLS_SSL_IS_CLIENT], &authority, NULL);
    check(mbedtls_ssl_conf_own_cert(&configs[MBEDTLS_SSL_IS_SERVER], &certificate, &key));
}

static void unconfigure(void) {
    for (int side = 0; side < 2; side++)
        mbedtls_ssl_config_free(&configs[side]);
    mbedtls_pk_free(&key);
    mbedtls_x509_crt_free(&certificate);
    mbedtls_x509_crt_free(&authority);
    mbedtls_hmac_drbg_free(&generator);
}

static void open_end(struct end *end, struct end *peer, int side) {
    SCOPESTATS_SCOPE("open");
    end->peer = peer;
    check(mbedtls_ssl_setup(&end->ssl, &configs[side]));
    check(mbedtls_ssl_set_hostname(&end->ssl, "localhost"));
    mbedtls_ssl_set_bio(&end->ssl, end, send_bytes, receive_bytes, NULL);
}

/* Returns whether this end still waits for its peer. */
static int shake_hands(struct end *end) {
    SCOPESTATS_SCOPE("handshake");
    const int status = mbedtls_ssl_handshake(&end->ssl);
    check(status);
    return status != 0;
}

int main(int argc, char **argv) {
    static _Alignas(MBEDTLS_MEMORY_ALIGN_MULTIPLE) unsigned char heap[MOST_BYTES];
    static struct end ends[2 * MOST_CLIENTS];
    scopestats_init(&argc, argv);
    const long size = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    const long count = argc == 3 ? 2 * strtol(argv[2], NULL, 10) : 0;
    if (size < 1 || size > MOST_BYTES || count < 1 || count > 2L * MOST_CLIENTS) {
        fputs("usage: handshakes HEAP_BYTES CLIENTS\n", stderr);
        return 2;
    }
    scopestats_declare("heap", SCOPESTATS_POOL, "bytes");
    scopestats_set_capacity("heap", 0, (uint64_t)size);
    mbedtls_memory_buffer_alloc_init(heap, (size_t)size);

    configure();
    for (int i = 0; i < count; i++)
        open_end(&ends[i], &ends[i ^ 1], i % 2);
    for (int waiting = 1; waiting;) {
        waiting = 0;
        for (int i = 0; i < count; i++)
            waiting |= shake_hands(&ends[i]);
    }
    for (int i = 0; i < count; i++)
        mbedtls_ssl_free(&ends[i].ssl);
    unconfigure();
    puts("0");
    return 0;
}
