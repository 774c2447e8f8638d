/*
 * The timer engine's part in a host. It has no thread: it arms timers, and their ticks write to a
 * ring. Everything here is async-signal-safe and keeps errno.
 */
#ifndef PROFD_GUEST_GUEST_H
#define PROFD_GUEST_GUEST_H

#include "client/guest/ring.h"
#include "client/guest/threads.h"

/* One of these comes first. With the second, wrappers tell the guest all that the host does. */
void guest_begin(void);
void guest_begin_wrapping(void);
bool guest_is_wrapping(void);

/* Ticks go to this ring from now on. False if the host leaves no signal, or the guest has left. */
bool guest_start(struct guest_ring *ring);

/* Gives the ring back, unless a tick may still be writing to it. */
struct guest_ring *guest_stop(void);

/* Stops for good, in this process and those that it forks, and tells the sampler why. */
struct guest_ring *guest_leave(enum guest_absence reason);

/* In a forked child, which has no timers: gives up the parent's ring, and returns it. */
struct guest_ring *guest_after_fork(void);

/* Takes a signal again if the host has replaced the handler past the wrappers. */
void guest_check_signal(void);

/* Tells the sampler that a library has been unloaded. */
void guest_note_unload(void);

/* The rest need the guest's lock. The timers and the signal are the host's between these two. */
void guest_suspend(void);
void guest_resume(void);

void guest_arm(struct guest_thread *thread);

/*
 * Takes the calling thread's real mask. If that blocks all signals alike, it lets the ticks through
 * after all, and the host is not shown that.
 */
void guest_review_mask(uint64_t *mask);

#endif
