/* A plain program that does what each line of its input says. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double stencil(int rounds) {
    enum { cells = 4096 };
    static double a[cells], b[cells];
    for (int i = 0; i < cells; i++) a[i] = i % 17;
    for (int round = 0; round < rounds; round++) {
        for (int i = 1; i < cells - 1; i++) b[i] = 0.5 * a[i] + 0.25 * (a[i - 1] + a[i + 1]);
        for (int i = 1; i < cells - 1; i++) a[i] = 0.5 * b[i] + 0.25 * (b[i - 1] + b[i + 1]);
    }
    return a[cells / 2];
}

int main(void) {
    char verb[16], name[4096], text[100] = "";
    if (getenv("COVEY_DESCRIBE") && freopen("declaration", "r", stdin)) return puts(fgets(text, sizeof text, stdin)) < 0;
    while (scanf("%15s %4095s", verb, name) == 2) {
        if (!strcmp(verb, "list")) {
            DIR *folder = opendir(name);
            for (struct dirent *entry; (entry = readdir(folder));) printf("%s ", entry->d_name);
            puts("");
        } else if (!strcmp(verb, "hog")) {
            for (char *volatile p;;) p = malloc(1 << 20), *p = 1;
        } else if (!strcmp(verb, "abort")) {
            abort();
        } else if (!strcmp(verb, "sleep")) {
            sleep(atoi(name));
            printf("%lld\n", (long long)time(NULL));
        } else if (!strcmp(verb, "stencil")) {
            printf("%a\n", stencil(atoi(name)));
        } else {
            FILE *file = fopen(name, !strcmp(verb, "write") ? "w" : !strcmp(verb, "update") ? "r+" : "r");
            if (file && !strcmp(verb, "tail")) fseek(file, -3, SEEK_END);
            if (file) puts(fgets(text, sizeof text, file));
            else printf("error: %s\n", strerror(errno));
        }
    }
}
