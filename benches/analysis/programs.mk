$(BUILD)/benches/workload: benches/analysis/workload.c $(HEADERS) | $(LIBS)
	mkdir -p $(@D)
	$(CC) -O2 -g -pthread $< -o $@ $(WITH_SCOPESTATS)
