# lwIP, unmodified, under a web workload. tools/setup.sh puts its source in build/lwip.
LWIP_WEB := $(wildcard benches/pools/lwip/*.[ch])
LWIP_CC = $(CC) -Ibenches/pools/lwip -Iinclude -isystem build/lwip/src/include \
    $(filter %.c,$(LWIP_WEB)) build/lwip/src/core/*.c build/lwip/src/core/ipv4/*.c \
    -Wl,--wrap=mem_malloc,--wrap=mem_trim,--wrap=mem_free,--wrap=memp_malloc,--wrap=memp_free

$(BUILD)/benches/lwip-web: $(LWIP_WEB) $(HEADERS) | $(LIBS)
	mkdir -p $(@D)
	$(LWIP_CC) -o $@ $(WITH_SCOPESTATS)

# lwIP's sizes are fixed when it is compiled.
.PHONY: lwip-resized
lwip-resized:
	$(LWIP_CC) -DSCOPESTATS_DISABLE $(LWIP_SIZES) -o $(LWIP_RESIZED)

# SQLite's own speed test, with one size of lookaside slot.
SQLITE := build/sqlite3

$(SQLITE)/sqlite3.c:
	tools/debian-source.sh sqlite3 $(SQLITE)
	env -u MAKEFLAGS make -C $(SQLITE) -f Makefile.linux-gcc TOP=. sqlite3.c >$(SQLITE)/log 2>&1 || \
	    { cat $(SQLITE)/log; exit 1; }

$(BUILD)/benches/sqlite-speedtest: $(SQLITE)/sqlite3.c benches/case_study/insert_hooks.py $(HEADERS) | $(LIBS)
	mkdir -p $(@D)
	python3 benches/case_study/insert_hooks.py $< $@-library.c
	python3 benches/case_study/insert_hooks.py $(SQLITE)/test/speedtest1.c $@-main.c
	$(CC) -DSQLITE_OMIT_TWOSIZE_LOOKASIDE -I$(SQLITE) $@-library.c $@-main.c -o $@ -lm $(WITH_SCOPESTATS) -w

# Mbed TLS, unmodified, with its static heap.
MBEDTLS := build/mbedtls/library
MBEDTLS_CC = $(CC) -O1 '-DMBEDTLS_CONFIG_FILE=<options.h>' -Ibenches/pools/mbedtls -isystem build/mbedtls/include
MBEDTLS_NEEDS := benches/pools/mbedtls/options.h $(HEADERS) $(MBEDTLS)/platform.c

$(MBEDTLS)/platform.c:
	tools/debian-source.sh mbedtls build/mbedtls

$(BUILD)/benches/mbedtls-handshakes: benches/pools/mbedtls/handshakes.c $(MBEDTLS_NEEDS) | $(LIBS)
	mkdir -p $(@D)
	$(MBEDTLS_CC) $< $(MBEDTLS)/*.c -o $@ -Wl,--wrap=mbedtls_calloc,--wrap=mbedtls_free $(WITH_SCOPESTATS)

$(BUILD)/benches/mbedtls-replay.so: benches/pools/mbedtls/replay.c $(MBEDTLS_NEEDS)
	mkdir -p $(@D)
	$(MBEDTLS_CC) -shared -fPIC -Iinclude $< -o $@ \
	    $(addprefix $(MBEDTLS)/,memory_buffer_alloc.c platform.c platform_util.c)
