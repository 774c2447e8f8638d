/* Prints the nanoseconds of CPU time that a malloc and a free of a small block take. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    SLOTS = 1024,
    ROUNDS = 9,
};

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int count, char **arguments)
{
    static void *slots[SLOTS];
    long pairs = count > 1 ? strtol(arguments[1], NULL, 10) : 5000000;
    unsigned random = 1;
    double best = 1e9;

    for (int round = 0; round < ROUNDS; round++) {
        double start = cpu_ns();
        for (long i = 0; i < pairs; i++) {
            random = random * 1664525 + 1013904223;
            free(slots[i % SLOTS]);
            slots[i % SLOTS] = malloc(16 + (random >> 24));
        }
        double each = (cpu_ns() - start) / (double)pairs;
        best = each < best ? each : best;
    }
    printf("%.3f\n", best);
    return 0;
}
