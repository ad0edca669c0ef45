# The recorder's benchmark programs: the harness, linked with one subject each.
B := $(BUILD)/benches
SUBJECTS := benches/recorder
HARNESS := $(B)/harness.o $(SUBJECTS)/harness.h
BENCH_FLAGS := -O2 -g -falign-functions=64 -falign-loops=64 -pthread
LINK_SUBJECT = $(CC) $(BENCH_FLAGS) -Wall -Wextra $(filter %.c %.o %.a,$^) -o $@

# Without the first two, Tracy announces itself on the network and listens there.
TRACY_FLAGS := -DTRACY_NO_BROADCAST -DTRACY_ONLY_LOCALHOST -DTRACY_NO_SAMPLING \
    -DTRACY_NO_SYSTEM_TRACING -DTRACY_NO_VERIFY -DTRACY_ENABLE -DNDEBUG -isystem build/tracy

$(B)/harness.o: $(SUBJECTS)/harness.c $(SUBJECTS)/harness.h
	mkdir -p $(@D)
	$(CC) $(BENCH_FLAGS) -Wall -Wextra -c $< -o $@

$(B)/floor: $(SUBJECTS)/floor.c $(HARNESS)
	$(LINK_SUBJECT)

$(B)/scopestats-shared: $(SUBJECTS)/scopestats.c $(HARNESS) $(HEADERS) | $(LIBS)
	$(LINK_SUBJECT) $(WITH_SCOPESTATS)

$(B)/scopestats-static: $(SUBJECTS)/scopestats.c $(HARNESS) $(HEADERS) $(LIBS)
	$(LINK_SUBJECT) -Iinclude -ldl -lm

$(B)/idle $(B)/soak: $(B)/%: $(SUBJECTS)/%.c $(HEADERS) | $(LIBS)
	mkdir -p $(@D)
	$(LINK_SUBJECT) $(WITH_SCOPESTATS)

$(B)/lttng: $(SUBJECTS)/lttng.c $(SUBJECTS)/lttng_events.h $(HARNESS)
	$(LINK_SUBJECT) -I$(SUBJECTS) $$(pkg-config --cflags --libs lttng-ust)

build/tracy/client.o:
	$(CXX) $(BENCH_FLAGS) -g0 $(TRACY_FLAGS) -c build/tracy/TracyClient.cpp -o $@

build/tracy/libtracy.so:
	$(CXX) $(BENCH_FLAGS) -g0 $(TRACY_FLAGS) -fPIC -fno-semantic-interposition -shared \
	    build/tracy/TracyClient.cpp -o $@ -ldl

# -fno-plt gives Tracy the direct calls that scopestats.h asks for.
$(B)/tracy-shared: $(SUBJECTS)/tracy.c $(HARNESS) build/tracy/libtracy.so
	$(LINK_SUBJECT) $(TRACY_FLAGS) -fno-plt -Lbuild/tracy -ltracy "-Wl,-rpath,$(CURDIR)/build/tracy"

$(B)/tracy-static: $(SUBJECTS)/tracy.c $(HARNESS) build/tracy/client.o
	$(LINK_SUBJECT) $(TRACY_FLAGS) -lstdc++ -ldl -lm

$(B)/tracy-inline: $(SUBJECTS)/tracy.c $(HARNESS) build/tracy/client.o
	$(CXX) $(BENCH_FLAGS) $(TRACY_FLAGS) -x c++ $< -x none $(filter %.o,$^) -o $@ -ldl

PERFETTO_FLAGS := -std=c++17 -DNDEBUG -isystem build/perfetto

# This takes minutes, so a smoke run does without it.
build/perfetto/sdk.o:
	$(CXX) -O2 -w $(PERFETTO_FLAGS) -c build/perfetto/perfetto.cc -o $@

$(B)/perfetto: $(SUBJECTS)/perfetto.cpp $(HARNESS) build/perfetto/sdk.o
	$(CXX) $(BENCH_FLAGS) -g0 $(PERFETTO_FLAGS) $(filter %.cpp %.o,$^) -o $@

$(BUILD)/recorder/lib/libscopestats.a: $(SOURCES) tools/build-libs.sh
	SCOPESTATS_FEATURES= tools/build-libs.sh $(@D) $(PROFILE)
