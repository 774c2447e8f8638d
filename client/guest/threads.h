/* The guest's table of the host's threads. Entries are never unmapped: ticks point to them. */
#ifndef PROFD_GUEST_THREADS_H
#define PROFD_GUEST_THREADS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "client/os/thread_local.h"

struct guest_stack {
    uintptr_t low, high;
};

struct guest_thread {
    pid_t tid; /* 0 while the entry is free */
    int timer; /* or -1 */
    /* The sampler's thread entered it, so it has no signal stack of ours and no known stack. */
    bool is_adopted;
    bool blocks_ticks;
    int hidden_signal; /* the one that it believes it has blocked, though it has not; or 0 */
    struct {
        void *page;     /* NULL while it has none */
        int descriptor; /* closed by now, but its signals still bear the number */
        int silent_ticks;
        int64_t owed_periods;
    } event;
    struct guest_stack stack;
    struct guest_stack signal_stack; /* ours; it stays with the entry for the next thread */
    stack_t hosts_signal_stack;      /* what the host believes it has, while ours is in use */
};

/* The calling thread's entry, if the wrappers saw it begin. */
extern OS_THREAD_LOCAL struct guest_thread *guest_self;

/* All of these need the guest's lock. */

/* NULL if there is no memory. */
struct guest_thread *guest_threads_add(pid_t tid);
struct guest_thread *guest_threads_find(pid_t tid);
void guest_threads_remove(struct guest_thread *thread);

/* Takes NULL for the first, and gives it after the last. */
struct guest_thread *guest_threads_next(struct guest_thread *thread);

#endif
