/* Reads lines of "steps words stride rounds". Each step changes 1% of the words,
   uses a file, the clock and randomness, and writes a dot to standard error. */
#include <fcntl.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

__attribute__((import_module("covey"), import_name("steps"))) void steps(void);

static uint64_t x, *state;
static int file, left, words, stride, rounds;
static double wave;

__attribute__((export_name("covey_step"))) int step(void) {
    if (!left) {
        if (scanf("%d %d %d %d", &left, &words, &stride, &rounds) != 4) return 0;
        state = malloc(8 * words);
        x = 1;
        for (int i = 0; i < words; i++) {
            x = x * 6364136223846793005u + 1442695040888963407u;
            state[i] = x ^ x >> 29;
        }
    }
    unsigned char b[2] = {0};
    struct timespec now;
    read(file, b, 1);
    getentropy(b + 1, 1);
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t y = x + b[0] + (b[1] << 8) + now.tv_nsec;
    for (int round = 0; round < rounds; round++)
        for (int j = 0; j < words / 100; j++) {
            y = y * 6364136223846793005u + state[j * stride];
            state[j * stride] = y ^ y >> 29;
        }
    x = y;
    wave = wave * 0.7 + sin(x % 1000) * exp(b[1] / 99.0);
    fputc('.', stderr);
    if (--left) return 1;
    for (int i = 0; i < words; i++) x = x * 31 + state[i];
    printf("%llx %a\n", x, wave);
    free(state);
    return 1;
}

int main(void) {
    file = open("data", O_RDONLY);
    /* Like the Go SDK, it uses both streams before it asks for steps. */
    ungetc(getchar(), stdin);
    write(1, "> ", 2);
    steps();
}
