# spdlog's asynchronous logger, with hooks in a copy of its queue.
SPDLOG_QUEUE := spdlog/details/mpmc_blocking_q.h
SPDLOG_HOOKED := $(BUILD)/benches/spdlog-hooked

build/spdlog/include/$(SPDLOG_QUEUE):
	tools/debian-source.sh spdlog build/spdlog

$(SPDLOG_HOOKED)/$(SPDLOG_QUEUE): build/spdlog/include/$(SPDLOG_QUEUE) benches/case_study/insert_hooks.py
	mkdir -p $(@D)
	python3 benches/case_study/insert_hooks.py $< $@

$(BUILD)/benches/spdlog-bursts: benches/pools/spdlog.cpp $(SPDLOG_HOOKED)/$(SPDLOG_QUEUE) $(HEADERS) | $(LIBS)
	$(CXX) -O2 -std=c++17 -isystem $(SPDLOG_HOOKED) -isystem build/spdlog/include $< -o $@ \
	    -pthread -lfmt $(WITH_SCOPESTATS)
