// Takes each task in many steps, between which it can be saved.
#include "../../sdk/c/covey.h"

static uint64_t state, steps;

static void begin(covey *t) { steps = 0; }

static bool step(covey *t) {
  for (int i = 0; i < 50000; i++) state = (state ^ state >> 29) * 6364136223846793005u + 1;
  if (++steps < 1000) return true;
  covey_out_int(t, "state", state >> 1);
  return false;
}

COVEY_MAIN(t) { return covey_run_steps(t, begin, step); }
