$(BUILD)/benches/allocations $(BUILD)/benches/heap: $(BUILD)/benches/%: benches/capacity/%.c $(HEADERS) | $(LIBS)
	mkdir -p $(@D)
	$(CC) -O2 -g $< -o $@ $(WITH_SCOPESTATS)
