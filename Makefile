# make            the libraries and the command line, under build/
# make demo       profile the examples, print their summaries and write their reports
# make test       install what the tests need, then run the lints and all tests
# make bench      every benchmark beside its peers; BENCH passes arguments to benches/run.py
# make install    into $(DESTDIR)$(PREFIX)
# make dist       a source archive, and a tarball and a .deb that need no Rust, under build/dist/
# make wheel      the Python package, with all that `make install` installs, under build/dist/

PREFIX ?= /usr/local
# The cargo profile: release, quick (for short rebuilds) or dev.
PROFILE ?= release
BUILD ?= build/$(PROFILE)
# The libraries' cargo features: sweep, or none for the recorder alone.
SCOPESTATS_FEATURES ?= sweep
CARGO ?= cargo
RUSTC ?= rustc
CARGO_TARGET_DIR ?= target
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g

VERSION := $(shell sed -n '/^version = /{s/.*"\(.*\)"/\1/p;q;}' Cargo.toml)
TRIPLE = $(shell $(RUSTC) -vV | sed -n 's/^host: //p')
SOURCES := $(shell find Cargo.toml Cargo.lock build.rs adapters/run crates shaders src viewer -type f)
HEADERS := $(wildcard include/*)
LIBS := $(BUILD)/lib/libscopestats.a
CLI := $(BUILD)/bin/scopestats
EXAMPLES := $(addprefix $(BUILD)/examples/,runtime profile_lua hello pool sweep)

.PHONY: all libs examples demo test test-aarch64 lint snapshots bench install dist wheel clean
.DELETE_ON_ERROR:
MAKEFLAGS += --no-print-directory

all: $(LIBS) $(CLI)
libs: $(LIBS)
examples: $(EXAMPLES)

# The command shares most of its crates with the sweeps, so one run of cargo compiles both.
$(LIBS): $(SOURCES) tools/build-libs.sh
	SCOPESTATS_FEATURES="$(if $(SCOPESTATS_FEATURES),$(SCOPESTATS_FEATURES) cli)" \
	    tools/build-libs.sh $(@D) $(PROFILE)

$(CLI): $(SOURCES)
	$(CARGO) build --no-default-features --features cli --bin scopestats \
	    --profile $(PROFILE) --target $(TRIPLE) --target-dir "$(CARGO_TARGET_DIR)"
	install -D "$(CARGO_TARGET_DIR)/$(TRIPLE)/$(PROFILE:dev=debug)/scopestats" $@

WITH_SCOPESTATS = -Wall -Wextra -Iinclude -L$(BUILD)/lib -lscopestats '-Wl,-rpath,$$ORIGIN/../lib'

$(EXAMPLES): $(HEADERS) | $(LIBS) $(BUILD)/examples

$(BUILD)/examples:
	mkdir -p $@

$(BUILD)/examples/runtime: $(wildcard examples/runtime/*)
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.c,$^) -o $@ -pthread $(WITH_SCOPESTATS)

$(BUILD)/examples/profile_lua: examples/lua/profile_lua.c
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.c,$^) -o $@ $$(pkg-config --cflags --libs lua5.4) $(WITH_SCOPESTATS)

$(BUILD)/examples/hello: examples/hello.cpp
	$(CXX) $(CXXFLAGS) $(LDFLAGS) $(filter %.cpp,$^) -o $@ $(WITH_SCOPESTATS)

$(BUILD)/examples/pool: examples/pool.c
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.c,$^) -o $@ $(WITH_SCOPESTATS)

$(BUILD)/examples/sweep: examples/sweep/sweep.c
	$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.c,$^) -o $@ $(WITH_SCOPESTATS)

DEMO ?= build/demo
RECORDER := $(BUILD)/recorder

# The first summary needs only the recorder, so there is something to read while the rest compiles.
demo:
	@tools/setup.sh demo
	@$(MAKE) BUILD=$(RECORDER) SCOPESTATS_FEATURES= $(RECORDER)/examples/profile_lua
	@printf '\n== Lua, running a script ==\n'
	$(RECORDER)/examples/profile_lua --enable-scope-stats --scope-stats-out $(DEMO)/lua \
	    --summary examples/lua/huffman.lua
	@printf '\n== Building the command line ==\n'
	@$(MAKE) $(BUILD)/examples/runtime $(BUILD)/examples/profile_lua $(CLI)
	@printf '\n== The example task runtime ==\n'
	$(BUILD)/examples/runtime --enable-scope-stats --scope-stats-task --scope-stats-out $(DEMO)/runtime
	$(CLI) summary $(DEMO)/runtime
	@printf '\n== How large its rings need to be ==\n'
	$(CLI) capacity $(DEMO)/runtime
	@printf '\n== Reports, to open in a browser ==\n'
	@$(CLI) report $(DEMO)/lua -o $(abspath $(DEMO))/lua.html
	@$(CLI) report $(DEMO)/runtime -o $(abspath $(DEMO))/report.html

test:
	@tools/setup.sh test
	tools/test.sh

test-aarch64:
	@tools/setup.sh test
	tools/test-aarch64.sh

lint:
	@tools/setup.sh test
	tools/lint.sh

snapshots:
	SCOPESTATS_WRITE_SNAPSHOTS=1 $(CARGO) test --test header --test release -- header help

include $(wildcard benches/*/*.mk)

bench:
	@tools/setup.sh bench
	build/venv/bin/python benches/run.py --profile $(PROFILE) $(BENCH)

TO = $(DESTDIR)$(PREFIX)

install: all
	install -d "$(TO)/bin" "$(TO)/include" "$(TO)/lib/pkgconfig" "$(TO)/lib/cmake/scopestats" \
	    "$(TO)/share/scopestats/simpler" "$(TO)/share/doc/scopestats"
	install -m 755 $(CLI) "$(TO)/bin"
	install -m 644 $(HEADERS) "$(TO)/include"
	install -m 644 $(LIBS) "$(TO)/lib"
	install -m 755 $(BUILD)/lib/libscopestats.so.$(VERSION) $(BUILD)/lib/libscopestats-run.so "$(TO)/lib"
	cp -fP $(BUILD)/lib/libscopestats.so.0 $(BUILD)/lib/libscopestats.so "$(TO)/lib"
	sed 's/@VERSION@/$(VERSION)/' packaging/scopestats.pc.in | \
	    install -m 644 /dev/stdin "$(TO)/lib/pkgconfig/scopestats.pc"
	sed 's/@VERSION@/$(VERSION)/' packaging/scopestats-config-version.cmake.in | \
	    install -m 644 /dev/stdin "$(TO)/lib/cmake/scopestats/scopestats-config-version.cmake"
	install -m 644 packaging/*.cmake "$(TO)/lib/cmake/scopestats"
	install -m 644 adapters/simpler/*.c "$(TO)/share/scopestats/simpler"
	install -m 644 LICENSE-APACHE LICENSE-MIT "$(TO)/share/doc/scopestats"

DIST ?= build/dist

dist: all
	MAKE="$(MAKE)" tools/dist.sh $(VERSION) "$(DIST)"

wheel: all
	@tools/setup.sh wheel
	MAKE="$(MAKE)" tools/wheel.sh "$(DIST)"

clean:
	rm -rf build "$(CARGO_TARGET_DIR)"
