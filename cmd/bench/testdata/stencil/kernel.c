/* Heat spreads over a plate from one hot edge, by a five-point stencil. */
#include "covey.h"

/* The plates fit a second-level cache with room to spare, so that where their pages lie does not matter. */
enum { SIDE = 150 };

static int64_t sweeps;
static double plates[2][SIDE][SIDE];

static void sweep(double (*restrict to)[SIDE], double (*restrict from)[SIDE]) {
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++)
            to[y][x] = 0.25 * (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]);
}

static void spread(covey *t) {
    /* The plate starts warm, since subnormal numbers are slow. */
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) plates[0][y][x] = plates[1][y][x] = y ? 1 : 100;
    for (int64_t i = 0; i < sweeps; i++) sweep(plates[(i + 1) % 2], plates[i % 2]);
    covey_out_float(t, "answer", plates[sweeps % 2][SIDE / 2][SIDE / 2]);
}

COVEY_MAIN(t) {
    covey_int(t, "size", &sweeps, COVEY_REQUIRED, "", "How many sweeps");
    return covey_run(t, spread);
}
