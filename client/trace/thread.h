/* What the hooks keep for each thread, and the way into and out of a hook. Async-signal-safe. */
#ifndef PROFD_TRACE_THREAD_H
#define PROFD_TRACE_THREAD_H

#include "client/os/thread_local.h"
#include "client/trace/control.h"
#include "client/trace/counters.h"
#include "client/trace/ring.h"
#include "client/trace/session.h"

/* Small, because a library that is loaded late gets little thread-local storage. */
struct trace_local {
    struct trace_thread *thread;
    uint32_t depth;       /* zones begun in this session and not ended */
    uint32_t outer_depth; /* those from before it, or from the parent of a fork */
    volatile bool busy;   /* in a hook: one that a signal handler calls must stay out */
    bool ended;
};

/* In a level: the zone is in the ring. The other bits are its counters. */
#define TRACE_LEVEL_RECORDED (1u << 14)

/* A forked child finds these zeroed. */
struct trace_thread {
    _Alignas(64) _Atomic(struct trace_local *) owner;
    uint32_t generation; /* of the target that the ring serves; 0 without a ring */
    uint32_t serial;     /* the session's */
    struct trace_ring ring;
    struct trace_session *session;
    uint32_t tid;
    uint64_t awaited_lock; /* 0 unless a wait is open in the ring */
    struct trace_counters counters;
    uint16_t levels[TRACE_DEPTH_MAX];
};

extern __attribute__((visibility("hidden"))) OS_THREAD_LOCAL struct trace_local trace_local;

/* NULL before the thread's first use, and again after a fork. */
static inline struct trace_thread *trace_thread_known(void)
{
    struct trace_thread *thread = trace_local.thread;
    return thread && atomic_load_explicit(&thread->owner, memory_order_relaxed) == &trace_local
               ? thread
               : NULL;
}

/* The calling thread's state, with or without a ring. NULL if there is no room for it. */
struct trace_thread *trace_thread_get(void);

/* Whether an event that cannot be written is a loss: an end is not, since its begin was. */
enum trace_loss {
    TRACE_LOSS_IGNORED = 0,
    TRACE_LOSS_COUNTED = 1,
};

struct trace_thread *trace_enter_slowly(enum trace_loss loss);

static inline void trace_set_busy(bool busy)
{
    atomic_signal_fence(memory_order_seq_cst);
    trace_local.busy = busy;
    atomic_signal_fence(memory_order_seq_cst);
}

/* The calling thread, with a ring that is its own until trace_exit. NULL if nothing records. */
static inline struct trace_thread *trace_enter(enum trace_loss loss)
{
    if (__builtin_expect(!trace_local.busy, 1)) {
        trace_set_busy(true);
        struct trace_thread *thread = trace_thread_known();
        if (__builtin_expect(
                thread && thread->generation == trace_generation() &&
                    !atomic_load_explicit(&thread->ring.header->closed, memory_order_relaxed),
                1))
            return thread;
        trace_set_busy(false);
    }
    return trace_enter_slowly(loss);
}

static inline void trace_exit(void)
{
    trace_set_busy(false);
}

/* Leaves the calling thread out of the present recording and of later ones. */
void trace_thread_skip(void);

/* Acts on the control block now, instead of at the next hook. */
void trace_thread_settle(void);

#endif
