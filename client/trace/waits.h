/* Writes lock waits, with the waiter's stack, to the calling thread's ring. Async-signal-safe. */
#ifndef PROFD_TRACE_WAITS_H
#define PROFD_TRACE_WAITS_H

#include "client/trace/thread.h"

/* A wait by the caller of the function that uses this, so that no hook is in its stack. */
#define TRACE_WAIT_BY_CALLER(address, holder_tid)                                                  \
    (&(struct trace_wait){                                                                         \
        .lock = (uintptr_t)(address),                                                              \
        .pc = (uintptr_t)__builtin_return_address(0) - CPU_INSTRUCTION_MIN,                        \
        .sp = (uintptr_t)__builtin_dwarf_cfa(),                                                    \
        .fp = *(uint64_t *)__builtin_frame_address(0),                                             \
        .holder = (holder_tid),                                                                    \
    })

/* A thread has one open wait: this continues one for the same lock, and ends any other. */
void trace_wait_begin(struct trace_wait *wait, const char *name);

enum trace_wait_outcome {
    TRACE_WAIT_OVER = 0,
    TRACE_WAIT_VOID = 1, /* the call failed at once, so there was no wait */
};

/* Does nothing unless the thread's open wait is for this lock. */
void trace_wait_end(const void *lock, enum trace_wait_outcome outcome);

/* An acquire that did not wait. */
void trace_acquire(const void *lock, const char *name);

#endif
