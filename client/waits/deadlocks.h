/* Finds a cycle of threads that each wait for the next, and proves that none of them can move. */
#ifndef PROFD_WAITS_DEADLOCKS_H
#define PROFD_WAITS_DEADLOCKS_H

#include "client/waits/inspect.h"

enum {
    DEADLOCK_THREADS_MAX = 128
};

struct deadlock {
    size_t count;
    struct thread *threads[DEADLOCK_THREADS_MAX]; /* the last waits for the first */
};

/* Whether the ledger has the thread in the sleep that its wait is about. */
static inline bool deadlocks_sleeps_on(const struct thread *thread)
{
    return ledger_activity(thread->ledger) == LEDGER_ASLEEP &&
           ledger_sleep_start_ns(thread->ledger) == thread->wait.since_ns;
}

/* True if the thread is in one. It costs no system call unless the last findings form a cycle. */
bool deadlocks_find(struct tasks *tasks, struct inspector *inspector, struct thread *thread,
                    struct deadlock *deadlock);

#endif
