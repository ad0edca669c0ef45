# zstd's compressor, as it is and with hooks. tools/setup.sh puts its source in build/zstd.
ZSTD := build/zstd
ZSTD_FLAGS := -O2 -pthread -DZSTD_MULTITHREAD -isystem $(ZSTD) -I$(ZSTD)/compress -Iinclude
ZSTD_HOOKED := zstd_compress zstdmt_compress
ZSTD_REST := $(patsubst %.c,%.o,$(filter-out $(ZSTD_HOOKED:%=$(ZSTD)/compress/%.c), \
    $(wildcard $(ZSTD)/common/*.c $(ZSTD)/compress/*.c)))

$(ZSTD)/%.o: $(ZSTD)/%.c
	$(CC) $(ZSTD_FLAGS) -c $< -o $@

$(ZSTD)/hooked/%.o: $(ZSTD)/compress/%.c $(addprefix benches/case_study/,insert_hooks.py rings.h) $(HEADERS)
	mkdir -p $(@D)
	python3 benches/case_study/insert_hooks.py $< $(@:.o=.c)
	$(CC) $(ZSTD_FLAGS) -Ibenches/case_study -include scopestats.h -c $(@:.o=.c) -o $@

$(BUILD)/benches/zstd-plain: benches/case_study/compress.c $(ZSTD_HOOKED:%=$(ZSTD)/compress/%.o) $(ZSTD_REST)
	mkdir -p $(@D)
	$(CC) $(ZSTD_FLAGS) -DSCOPESTATS_DISABLE $^ -o $@

$(BUILD)/benches/zstd-hooked: benches/case_study/compress.c $(ZSTD_HOOKED:%=$(ZSTD)/hooked/%.o) $(ZSTD_REST) | $(LIBS)
	mkdir -p $(@D)
	$(CC) $(ZSTD_FLAGS) $^ -o $@ $(WITH_SCOPESTATS)
