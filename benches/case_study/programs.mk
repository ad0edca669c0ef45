# zstd's compressor and Redis, as they are and with hooks. What has hooks is built against the
# scopestats in $(AGAINST), which has include/ and lib/; benches/run.py --baseline sets that.
CASE_STUDY := benches/case_study
HOOKED := $(BUILD)/benches$(if $(AGAINST),/baseline)
HOOKED_INCLUDE := $(or $(AGAINST),.)/include
HOOKED_LIB := $(or $(AGAINST),$(BUILD))/lib
HOOKED_NEEDS := $(CASE_STUDY)/insert_hooks.py $(wildcard $(HOOKED_INCLUDE)/scopestats*.h)
HOOKED_LINK := -L$(HOOKED_LIB) -lscopestats -Wl,-rpath,$(abspath $(HOOKED_LIB))

# tools/setup.sh puts zstd's source there.
ZSTD := build/zstd
ZSTD_FLAGS := -O2 -pthread -DZSTD_MULTITHREAD -isystem $(ZSTD) -I$(ZSTD)/compress
ZSTD_HOOKED := zstd_compress zstdmt_compress
ZSTD_REST := $(patsubst %.c,%.o,$(filter-out $(ZSTD_HOOKED:%=$(ZSTD)/compress/%.c), \
    $(wildcard $(ZSTD)/common/*.c $(ZSTD)/compress/*.c)))

$(ZSTD)/%.o: $(ZSTD)/%.c
	$(CC) $(ZSTD_FLAGS) -c $< -o $@

$(HOOKED)/zstd/%.o: $(ZSTD)/compress/%.c $(CASE_STUDY)/rings.h $(HOOKED_NEEDS)
	mkdir -p $(@D)
	python3 $(CASE_STUDY)/insert_hooks.py $< $(@:.o=.c)
	$(CC) $(ZSTD_FLAGS) -I$(CASE_STUDY) -I$(HOOKED_INCLUDE) -include scopestats.h -c $(@:.o=.c) -o $@

$(BUILD)/benches/zstd-plain: $(CASE_STUDY)/compress.c $(ZSTD_HOOKED:%=$(ZSTD)/compress/%.o) $(ZSTD_REST)
	mkdir -p $(@D)
	$(CC) $(ZSTD_FLAGS) -Iinclude -DSCOPESTATS_DISABLE $^ -o $@

$(HOOKED)/zstd-hooked: $(CASE_STUDY)/compress.c $(ZSTD_HOOKED:%=$(HOOKED)/zstd/%.o) $(ZSTD_REST) | $(HOOKED_LIB)/libscopestats.a
	$(CC) $(ZSTD_FLAGS) -I$(HOOKED_INCLUDE) $^ -o $@ $(HOOKED_LINK)

REDIS := build/redis
REDIS_NOT_SERVER := server redis-benchmark cli_common redisassert

$(REDIS)/src/redis-benchmark:
	tools/debian-source.sh redis $(REDIS)
	env -u MAKEFLAGS -u CFLAGS make -C $(REDIS)/src MALLOC=libc USE_SYSTEMD=no DEBUG= \
	    redis-server redis-benchmark >$(REDIS)/log 2>&1 || { cat $(REDIS)/log; exit 1; }

$(BUILD)/benches/redis-plain: $(REDIS)/src/redis-benchmark
	install -D $(REDIS)/src/redis-server $@

# Only server.c changes, so the other objects are those of the plain server.
$(HOOKED)/redis-keys-hooked: REDIS_FLAGS := -DWITH_KEYS
$(HOOKED)/redis-hooked $(HOOKED)/redis-keys-hooked: $(REDIS)/src/redis-benchmark $(HOOKED_NEEDS) | $(HOOKED_LIB)/libscopestats.a
	mkdir -p $(@D)
	python3 $(CASE_STUDY)/insert_hooks.py $(REDIS)/src/server.c $@.c
	$(CC) -O2 -std=c11 -DREDIS_STATIC= $(REDIS_FLAGS) -I$(REDIS)/src -I$(HOOKED_INCLUDE) \
	    $(addprefix -I$(REDIS)/deps/,hiredis lua/src hdr_histogram) $@.c \
	    $$(ls $(REDIS)/src/*.o | grep -v $(REDIS_NOT_SERVER:%=-e /%.o)) \
	    $(addprefix $(REDIS)/deps/,hiredis/libhiredis.a lua/src/liblua.a hdr_histogram/libhdrhistogram.a) \
	    -o $@ -rdynamic -pthread -lm -ldl -lrt $(HOOKED_LINK)
