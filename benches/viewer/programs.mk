$(BUILD)/benches/watched: c_tests/watched.c $(HEADERS) | $(LIBS)
	mkdir -p $(@D)
	$(CC) -O2 -g -pthread $< -o $@ $(WITH_SCOPESTATS)
