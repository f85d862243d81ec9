#include "covey.h"

static double speed, angle, gravity;

/* Computes one task. The top of covey.h lists the other outputs, the random
 * numbers, and covey_run_steps, which lets Covey checkpoint a long task. */
static void throw_ball(covey *t) {
    if (angle < 0) {
        covey_fail(t, "the ball is thrown into the ground");
        return;
    }
    double radians = angle * M_PI / 180;
    double flight = 2 * speed * sin(radians) / gravity;
    covey_out_float(t, "distance", speed * cos(radians) * flight);
    covey_out_float(t, "flight_time", flight);
}

COVEY_MAIN(t) {
    covey_float(t, "speed", &speed, COVEY_REQUIRED, "m/s", "How fast the ball is thrown");
    covey_float(t, "angle", &angle, COVEY_REQUIRED, "degrees", "Above the horizon");
    covey_float(t, "gravity", &gravity, "9.81", "m/s^2", "");
    t->limits.seconds = 3600;
    return covey_run(t, throw_ball);
}
