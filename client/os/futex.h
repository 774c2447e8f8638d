/* Waiting on a word of memory, which needs no descriptor. Async-signal-safe; may set errno. */
#ifndef PROFD_OS_FUTEX_H
#define PROFD_OS_FUTEX_H

#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/os/clock.h"

enum {
    OS_FUTEX_WAIT_PRIVATE = 128,
    OS_FUTEX_WAKE_PRIVATE = 129,
};

static inline void os_futex_wait(const uint32_t *word, uint32_t seen, uint64_t timeout_ns)
{
    struct timespec timeout = {(time_t)(timeout_ns / OS_SECOND), (long)(timeout_ns % OS_SECOND)};
    syscall(SYS_futex, word, OS_FUTEX_WAIT_PRIVATE, seen, &timeout, NULL, 0);
}

static inline void os_futex_wake(const uint32_t *word)
{
    syscall(SYS_futex, word, OS_FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

#endif
