// Answers {"n":N,"do":"WHAT"} with twice N and the count of tasks before it in
// this start, unless told to misbehave. Built as a module and as a command.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  static char input[1 << 20];
  int nth = 0, status = 0, leaked = 0;
  // Reading everything first, and flushing only at the end, gives the runner no clue.
  static char output[1 << 20];
  setvbuf(stdout, output, _IOFBF, sizeof output);
  fread(input, 1, sizeof input - 1, stdin);
  for (char *line = strtok(input, "\n"); line; line = strtok(NULL, "\n"), nth++) {
    int n = atoi(line + 5);
    if (strstr(line, "crash")) {
      fprintf(stderr, "crashing at %d\n", n);
      abort();
    }
    if (strstr(line, "loop")) {
      fprintf(stderr, "looping at %d\n", n);
      for (volatile int i = 0;; i = 1) {}
    }
    if (strstr(line, "hog"))
      for (;;) {
        char *volatile p = malloc(1 << 20);
        if (!p) abort();
        memset(p, 1, 1 << 20);
      }
    if (strstr(line, "flood"))
      for (;;) fputs("xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx", stdout);
    if (strstr(line, "leak") && ++leaked > 3) abort();
    if (strstr(line, "stray")) printf("debug %d\n", n);
    if (strstr(line, "twice")) puts("{\"extra\":1}");
    if (strstr(line, "status")) status = 3;
    if (strstr(line, "skip")) continue;
    if (strstr(line, "error")) {
      fprintf(stderr, "details of %d\n", n);
      puts("{\"error\":\"refused\"}");
    } else
      printf("{\"y\":%d,\"nth\":%d}\r\n\n", 2 * n, nth);
  }
  return status;
}
