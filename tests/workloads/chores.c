/*
 * chores ROUNDS [NAME]: a fixed amount of work of four kinds, so that its times vary with the
 * machine as a real program's do. The function of that name does twice as much.
 */
#include <profd.h>

#include "tests/workloads/work.h"

enum {
    TABLE_SIZE = 1 << 16
};

static uint32_t table[TABLE_SIZE];
static volatile uint64_t sink;

FRAME void hash(uint64_t steps)
{
    uint64_t state = sink;
    while (steps--)
        state = (state ^ state >> 29) * 0x9e3779b97f4a7c15 + 1;
    sink = state;
}

FRAME void look_up(uint64_t steps)
{
    uint32_t at = (uint32_t)sink;
    while (steps--)
        at = table[at % TABLE_SIZE] += at * 2654435761u + 1;
    sink = at;
}

FRAME void format(uint64_t steps)
{
    char text[32];
    while (steps--)
        sink += (uint64_t)snprintf(text, sizeof text, "%g", (double)steps / 7);
}

FRAME void sum_up(uint64_t steps)
{
    PROFD_ZONE("summing");
    while (steps--)
        sink += steps;
}

int main(int argc, char **argv)
{
    const char *doubled = argc > 2 ? argv[2] : "";
    uint64_t rounds = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
    unsigned short seed[3] = {1, 2, 3};
#define RUN(function, steps) function((uint64_t)(steps) << !strcmp(doubled, #function))
    for (uint64_t round = 0; round < rounds; round++) {
        /* Equal rounds could keep step with the kernel's tick, which the timer engine cannot move.
         */
        uint64_t size = 50 + (uint64_t)nrand48(seed) % 101;
        RUN(hash, 10000 * size);
        RUN(look_up, 3000 * size);
        RUN(format, 60 * size);
    }
    RUN(sum_up, 1500000 * rounds);
    return 0;
}
