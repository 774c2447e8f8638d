/* Spends a fifth of a second on one line, in a call that is inlined. */
#include <time.h>

volatile unsigned long sink;

static inline __attribute__((always_inline)) void stir(unsigned long rounds)
{
    /* clang-format off */
    for (unsigned long i = 0; i < rounds; i++) sink = sink * 31 + i; /* the hot line */
    /* clang-format on */
}

static __attribute__((noinline)) void churn(void)
{
    while (clock() < CLOCKS_PER_SEC / 5)
        stir(1000000); /* the call */
}

int main(void)
{
    churn();
    return sink == 1;
}
