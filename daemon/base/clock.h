/* Time in nanoseconds. */
#ifndef PROFD_BASE_CLOCK_H
#define PROFD_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define CLOCK_MS 1000000ull
#define CLOCK_SECOND 1000000000ull

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * CLOCK_SECOND + (uint64_t)now.tv_nsec;
}

#endif
