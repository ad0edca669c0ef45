$(BUILD)/benches/workload $(BUILD)/benches/pool_workload: \
    $(BUILD)/benches/%: benches/analysis/%.c $(HEADERS) | $(LIBS)
	mkdir -p $(@D)
	$(CC) -O2 -g -pthread $< -o $@ $(WITH_SCOPESTATS)
