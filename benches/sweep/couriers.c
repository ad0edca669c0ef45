// a_couriers.json in its scenario "day", written by hand: 300 frames of 0.1, with a histogram and a
// sum of each metric in each frame. Its bins are fixed in advance, which a sweep's are not.
//
// Usage: couriers RUNS. It prints its seconds, and each metric's mean in the last frame.

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { FRAMES = 300, METRICS = 7, BINS = 1024, FLEET = 5, MOST_FLYING = 3, MOST_ORDERS = 6 };

static const float DT = 0.1f, ORDER_RATE = 0.9f, CHARGE_RATE = 0.3f, DRAIN = 8, SPEED = 2;
static const float READY = 80, RESERVE = 25;

struct courier {
    float charge, payload, distance;
    int trips;
};

static uint32_t bins[FRAMES][METRICS][BINS];
static double sums[FRAMES][METRICS];
static uint64_t state = 1;

// A 64-bit linear congruential generator, whose high bits are good enough for this.
static float uniform(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return ((float)(int32_t)(state >> 41) + 0.5f) * 0x1p-23f;
}

static float gaussian(float mean, float deviation) {
    float radius = sqrtf(-2 * logf(uniform()));
    return mean + deviation * radius * cosf(6.2831853f * uniform());
}

static struct courier take(struct courier *list, int *count, int position) {
    struct courier taken = list[position];
    for (--*count; position < *count; position++)
        list[position] = list[position + 1];
    return taken;
}

static void tally(int frame, int metric, float value, float bins_per_unit) {
    bins[frame][metric][(int)(value * bins_per_unit) & (BINS - 1)]++;
    sums[frame][metric] += value;
}

static void simulate(float order_chance) {
    struct courier pad[FLEET] = {
        {55, 0, 0, 0}, {100, 0, 0, 0}, {33, 0, 0, 0}, {90, 0, 0, 0}, {71, 0, 0, 0}};
    struct courier air[MOST_FLYING];
    int parked = FLEET, flying = 0, orders = 2, delivered = 0, aborted = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        float charge = 0, payload = 0;
        int trips = 0;
        for (int i = 0; i < parked; i++) {
            charge += pad[i].charge;
            trips = pad[i].trips > trips ? pad[i].trips : trips;
        }
        for (int i = 0; i < flying; i++) {
            charge += air[i].charge;
            payload += air[i].payload;
            trips = air[i].trips > trips ? air[i].trips : trips;
        }
        tally(frame, 0, (float)flying, 1);
        tally(frame, 1, (float)orders, 1);
        tally(frame, 2, (float)delivered, 1);
        tally(frame, 3, (float)aborted, 1);
        tally(frame, 4, charge / (float)(parked + flying), 8);
        tally(frame, 5, payload, 64);
        tally(frame, 6, (float)trips, 1);

        for (int i = 0; i < parked; i++)
            pad[i].charge += DT * CHARGE_RATE * (100 - pad[i].charge);
        for (int i = 0; i < flying; i++) {
            air[i].charge -= DT * DRAIN * (1 + air[i].payload / 2);
            air[i].distance -= DT * SPEED;
        }
        int ordered = orders < MOST_ORDERS && uniform() < order_chance, launches = 0;
        struct courier launched;
        for (int i = 0; i < parked && orders > 0 && flying < MOST_FLYING; i++) {
            if (pad[i].charge < READY)
                continue;
            launched = take(pad, &parked, i);
            launched.payload = fmaxf(0.2f, gaussian(2, 0.6f));
            launched.distance = fabsf(gaussian(6, 2));
            launched.trips++;
            orders--;
            launches = 1;
            break;
        }
        for (int i = 0; i < flying; i++) {
            if (air[i].distance > 0)
                continue;
            struct courier back = take(air, &flying, i);
            pad[parked++] = (struct courier){back.charge, 0, 0, back.trips};
            delivered++;
            break;
        }
        for (int i = 0; i < flying; i++) {
            if (air[i].charge >= RESERVE)
                continue;
            pad[parked++] = take(air, &flying, i);
            aborted++;
            break;
        }
        if (launches)
            air[flying++] = launched;
        orders += ordered;
    }
}

int main(int argc, char **argv) {
    long runs = argc > 1 ? atol(argv[1]) : 1;
    clock_t start = clock();
    for (long run = 0; run < runs; run++)
        simulate(-expm1f(-ORDER_RATE * DT));
    printf("%f", (double)(clock() - start) / CLOCKS_PER_SEC);
    for (int metric = 0; metric < METRICS; metric++) {
        // The count comes from the bins, so that the compiler must fill them.
        double count = 0;
        for (int bin = 0; bin < BINS; bin++)
            count += bins[FRAMES - 1][metric][bin];
        printf(" %f", sums[FRAMES - 1][metric] / count);
    }
    puts("");
}
