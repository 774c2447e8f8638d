/*
 * tenths MS: like split, for an emulated machine. Its clock is so exact that rounds of one length
 * would keep step with the kernel's tick, so these vary.
 */
#include "harm.h"

static uint64_t turns_a_tenth;

#define SHARE(name, tenths)                                                                        \
    FRAME void name(void)                                                                          \
    {                                                                                              \
        for (uint64_t left = (tenths)*turns_a_tenth; left; left--)                                 \
            __asm__ volatile("");                                                                  \
    }

SHARE(seventy, 7)
SHARE(twenty, 2)
SHARE(ten, 1)

int main(int argc, char **argv)
{
    unsigned seed = 1;

    WORK_CHECK(argc == 2);
    while (work_clock_ns(CLOCK_THREAD_CPUTIME_ID) < harm_number(argv[1]) * WORK_MS) {
        turns_a_tenth = 700000 + (uint64_t)rand_r(&seed) % 500000;
        seventy();
        twenty();
        ten();
    }
    return 0;
}
