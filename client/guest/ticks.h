/* The timers on the threads' CPU clocks, and what becomes of their ticks. */
#ifndef PROFD_GUEST_TICKS_H
#define PROFD_GUEST_TICKS_H

#include "client/guest/ring.h"
#include "client/guest/threads.h"

/*
 * A timer fires only on the scheduler's tick. If that is slower than the rate, a very short period
 * makes the count of overruns a clock, and spares the handler a system call.
 */
uint64_t guest_ticks_period_ns(uint64_t interval_ns, uint64_t tick_ns);

/* These need the guest's lock. The first returns the ring before, if nobody is still writing it. */
struct guest_ring *guest_ticks_set_ring(struct guest_ring *ring);
void guest_ticks_arm(struct guest_thread *thread, int signal_number);
void guest_ticks_disarm(struct guest_thread *thread);

/* False once no ring is set, and no tick is still writing to the last. */
bool guest_ticks_may_write(void);

/* In a forked child: gives up the parent's ring, and returns it. */
struct guest_ring *guest_ticks_after_fork(void);

/* The ring, which stays mapped until it is released; or NULL. Async-signal-safe. */
struct guest_ring *guest_ticks_hold_ring(void);
void guest_ticks_release_ring(void);

/* For the handler. False if the signal is none of ours. */
bool guest_ticks_take(const siginfo_t *info, const ucontext_t *context);

#endif
