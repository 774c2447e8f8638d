/* Times what the sampler reads of a running thread to correct its cpu_time. Prints ns a reading. */
#include <fcntl.h>

#include "work.h"

enum {
    READINGS = 20
};

static int schedstat = -1;

static void *spin(void *unused)
{
    __atomic_store_n(&schedstat, open("/proc/thread-self/schedstat", O_RDONLY), __ATOMIC_RELEASE);
    for (;;)
        __asm__ volatile("");
    return unused;
}

int main(void)
{
    uint64_t total_ns = 0;
    clockid_t clock;
    char text[96];

    WORK_CHECK(pthread_getcpuclockid(work_thread(spin, NULL), &clock) == 0);
    while (__atomic_load_n(&schedstat, __ATOMIC_ACQUIRE) < 0)
        work_sleep_ns(WORK_MS);
    for (int i = 0; i < READINGS; i++) {
        /* As far apart as the sampler's, so that the caches are as cold. */
        work_sleep_ns(45 * WORK_MS);
        uint64_t start_ns = work_clock_ns(CLOCK_MONOTONIC);
        WORK_CHECK(pread(schedstat, text, sizeof text, 0) > 0 && work_clock_ns(clock) > 0);
        total_ns += work_clock_ns(CLOCK_MONOTONIC) - start_ns;
    }
    printf("%lu\n", total_ns / READINGS);
    return 0;
}
