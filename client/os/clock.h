/* Clocks, in nanoseconds. */
#ifndef PROFD_OS_CLOCK_H
#define PROFD_OS_CLOCK_H

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define OS_MS 1000000ull
#define OS_SECOND 1000000000ull

static inline uint64_t os_timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * OS_SECOND + (uint64_t)time.tv_nsec;
}

/* 0 if the clock cannot be read, as when its thread has ended. Async-signal-safe. */
static inline uint64_t os_clock_ns(clockid_t clock)
{
    struct timespec now;
    return clock_gettime(clock, &now) < 0 ? 0 : os_timespec_ns(now);
}

static inline uint64_t os_now_ns(void)
{
    return os_clock_ns(CLOCK_MONOTONIC);
}

/* What pthread_getcpuclockid gives, for a thread of which we have only the tid. */
static inline clockid_t os_thread_clock(pid_t tid)
{
    return (clockid_t)(~(uint32_t)tid << 3 | 6);
}

static inline struct timespec os_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / OS_SECOND), (long)(ns % OS_SECOND)};
}

#endif
