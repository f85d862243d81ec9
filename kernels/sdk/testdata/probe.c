/* The kernel of probe/main.go in C, which is also C++. */
#include "covey.h"

static const char *mode, *s;
static double x, *state;
static int64_t n, done;
static volatile int64_t alive;
static bool b;

/* Each runs once, and not around every step. */
__attribute__((constructor)) static void construct(void) { alive++; }
__attribute__((destructor)) static void destruct(void) { alive = 100; }

static void begin(covey *t) {
    done = 0;
    if (!strcmp(mode, "fail")) {
        covey_out_int(t, "n", n);
        covey_fail(t, "%s", s);
    } else if (!strcmp(mode, "walk")) {
        state = (double *)calloc(1, sizeof *state);
    }
}

static bool step(covey *t) {
    if (!strcmp(mode, "walk")) {
        fputc('.', stderr);
        *state += covey_uniform(t);
        if (++done < n) return true;
        x = *state * (double)alive;
        free(state);
    }
    double list[] = {x, 1};
    covey_out_float(t, "x", x);
    covey_out_int(t, "n", n);
    covey_out_bool(t, "b", b);
    covey_out_text(t, "s", s);
    covey_out_array(t, "list", list, 2);
    covey_out_file(t, "file", "s.txt", s, strlen(s));
    return false;
}

#ifdef NO_STEPS
static void task(covey *t) {
    begin(t);
    while (step(t)) {}
}
#endif

COVEY_MAIN(t) {
    covey_text(t, "mode", &mode, "echo", "", "");
    covey_float(t, "x", &x, COVEY_REQUIRED, "m", "A \"length\"");
    covey_int(t, "n", &n, "1e3", "", "");
    covey_bool(t, "b", &b, "true", "", "");
    covey_text(t, "s", &s, "", "", "");
    t->limits.seconds = 90;
    t->limits.memory = 256 << 20;
    t->limits.retries = -1;
#ifdef NO_STEPS
    return covey_run(t, task);
#else
    return covey_run_steps(t, begin, step);
#endif
}
