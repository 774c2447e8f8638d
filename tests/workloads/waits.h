/* What the programs that wait have in common: threads that are named for what they wait on. */
#ifndef PROFD_WORKLOADS_WAITS_H
#define PROFD_WORKLOADS_WAITS_H

#include <signal.h>
#include <sys/prctl.h>

#include "work.h"

struct waiter {
    const char *name;
    void (*wait)(void);
};

static inline void *waiter_run(void *waiter)
{
    prctl(PR_SET_NAME, ((const struct waiter *)waiter)->name);
    ((const struct waiter *)waiter)->wait();
    return NULL;
}

/* The list ends with {0}, and outlives the threads. Returns the last. */
static inline pthread_t waiters_start(const struct waiter *waiters)
{
    pthread_t last = 0;
    for (; waiters->name; waiters++)
        last = work_thread(waiter_run, waiters);
    return last;
}

/* It ends with the thread that makes it, at the latest. */
static inline pid_t waiter_fork(const char *name, void (*wait)(void))
{
    pid_t pid = fork();

    WORK_CHECK(pid >= 0);
    if (pid)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    waiter_run(&(struct waiter){name, wait});
    _exit(0);
}

#endif
