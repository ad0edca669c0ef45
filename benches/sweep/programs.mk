$(BUILD)/benches/couriers: benches/sweep/couriers.c
	mkdir -p $(@D)
	$(CC) -O3 -march=native $< -o $@ -lm
