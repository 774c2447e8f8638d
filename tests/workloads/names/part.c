/* A library whose busy function is not exported. */
#include <time.h>

void entry(void);

static volatile long work;

__attribute__((noinline)) static void inner(void)
{
    for (int i = 0; i < 1000000; i++)
        work++;
}

void entry(void)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 3;)
        inner();
}
