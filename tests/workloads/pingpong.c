/* pingpong MS [wait]: two threads on one CPU pass a byte back and forth. Prints ns a round trip. */
#include <sched.h>

#include "work.h"

static int there[2], back[2];

static void *answer(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1;)
        WORK_CHECK(write(back[1], &byte, 1) == 1);
    return unused;
}

int main(int argc, char **argv)
{
    uint64_t trips = 0, start_ns, now_ns;
    cpu_set_t one;
    char byte = 0;

    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    WORK_CHECK(argc > 1 && pipe(there) == 0 && pipe(back) == 0 &&
               sched_setaffinity(0, sizeof one, &one) == 0);
    work_thread(answer, NULL);
    if (argc > 2)
        work_await_go();
    uint64_t length_ns = strtoull(argv[1], NULL, 10) * WORK_MS;
    for (start_ns = work_clock_ns(CLOCK_MONOTONIC);
         (now_ns = work_clock_ns(CLOCK_MONOTONIC)) < start_ns + length_ns;)
        for (int i = 0; i < 100; i++, trips++)
            WORK_CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
    printf("%.1f\n", (double)(now_ns - start_ns) / (double)trips);
    return 0;
}
