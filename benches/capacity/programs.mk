$(BUILD)/benches/allocations: benches/capacity/allocations.c $(HEADERS) | $(LIBS)
	mkdir -p $(@D)
	$(CC) -O2 -g $< -o $@ $(WITH_SCOPESTATS)
