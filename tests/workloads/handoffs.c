/*
 * handoffs MS [wait]: two threads on one CPU take very short turns for MS, one working three times
 * as long as the other. Then the first naps. Prints the milliseconds of User and Kernel time.
 */
#include <sched.h>
#include <sys/resource.h>

#include "work.h"

enum {
    STEPS = 3000,
    NAPS = 40,
};

static int there[2], back[2];

FRAME void short_turn(void)
{
    for (int i = 0; i < STEPS; i++)
        __asm__ volatile("");
}

FRAME void long_turn(void)
{
    for (int i = 0; i < 3 * STEPS; i++)
        __asm__ volatile("");
}

static void *answer(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1;) {
        short_turn();
        WORK_CHECK(write(back[1], &byte, 1) == 1);
    }
    return unused;
}

FRAME void calm_down(void)
{
    work_sleep_ns(2200 * WORK_MS);
}

FRAME void nap(void)
{
    work_sleep_ns(5 * WORK_MS);
}

static long ms_of(struct timeval time)
{
    return time.tv_sec * 1000 + time.tv_usec / 1000;
}

int main(int argc, char **argv)
{
    struct rusage usage;
    cpu_set_t one;
    char byte = 0;

    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    WORK_CHECK(argc > 1 && pipe(there) == 0 && pipe(back) == 0 &&
               sched_setaffinity(0, sizeof one, &one) == 0);
    work_thread(answer, NULL);
    if (argc > 2)
        work_await_go();
    while (work_clock_ns(CLOCK_PROCESS_CPUTIME_ID) < strtoull(argv[1], NULL, 10) * WORK_MS) {
        for (int i = 0; i < 100; i++) {
            long_turn();
            WORK_CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
        }
    }
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld %ld\n", ms_of(usage.ru_utime), ms_of(usage.ru_stime));
    calm_down();
    for (int i = 0; i < NAPS; i++) {
        nap();
        work_spin_ns(WORK_MS / 5);
    }
    return 0;
}
