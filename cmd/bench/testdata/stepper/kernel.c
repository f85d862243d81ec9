/* A task with 16 MB of random state. Each twentieth of it changes 1% of the words, all over the state. */
#include "covey.h"

enum { WORDS = 2000000, STEPS = 1000, CHANGES = WORDS / 100 * 20 / STEPS };
/* Near the golden section of WORDS and coprime to it, so changes spread evenly and never repeat. */
enum { STRIDE = 1236067 };

static int64_t rounds;
static uint64_t state[WORDS], hash;
static int steps, at;

static uint64_t mix(uint64_t x) { return (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + 1; }

static void begin(covey *t) {
    for (int i = 0; i < WORDS; i++) state[i] = covey_random(t);
    hash = steps = at = 0;
}

static bool step(covey *t) {
    for (int64_t i = 0; i < rounds; i++) hash = mix(hash);
    for (int i = 0; i < CHANGES; i++) {
        at = (at + STRIDE) % WORDS;
        state[at] = hash = mix(hash + state[at]);
    }
    if (++steps < STEPS) return true;
    for (int i = 0; i < WORDS; i++) hash = mix(hash + state[i]);
    covey_out_float(t, "answer", (double)(hash >> 11));
    return false;
}

COVEY_MAIN(t) {
    covey_int(t, "size", &rounds, COVEY_REQUIRED, "", "The work in each step");
    return covey_run_steps(t, begin, step);
}
