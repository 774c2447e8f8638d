/*
 * chores [NAME]: a fixed amount of work of four kinds, so that its times vary with the machine as a
 * real program's do. The function of that name does twice as much.
 */
#include <profd.h>

#include "tests/workloads/work.h"

enum {
    TABLE_SIZE = 1 << 16,
    ROUNDS = 400,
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
    const char *doubled = argc > 1 ? argv[1] : "";
#define RUN(function, steps) function((uint64_t)(steps) << !strcmp(doubled, #function))
    for (int round = 0; round < ROUNDS; round++) {
        RUN(hash, 1000000);
        RUN(look_up, 300000);
        RUN(format, 6000);
    }
    RUN(sum_up, 600000000);
    return 0;
}
