/* Waiting on a word of memory, which needs no descriptor. Async-signal-safe. */
#ifndef PROFD_OS_FUTEX_H
#define PROFD_OS_FUTEX_H

#include <limits.h>
#include <linux/futex.h>

#include "client/os/clock.h"
#include "client/os/syscall.h"

static inline void os_futex_wait(const uint32_t *word, uint32_t seen, uint64_t timeout_ns)
{
    struct timespec timeout = os_timespec(timeout_ns);
    OS_SYSCALL(SYS_futex, word, FUTEX_WAIT_PRIVATE, seen, &timeout, NULL, 0);
}

static inline void os_futex_wake(const uint32_t *word)
{
    OS_SYSCALL(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

#endif
