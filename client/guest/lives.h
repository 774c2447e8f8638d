/*
 * The beginnings and ends of the host's threads. These run where a sanitizer's runtime is not ready
 * for the thread, so they call nothing that it intercepts.
 */
#ifndef PROFD_GUEST_LIVES_H
#define PROFD_GUEST_LIVES_H

#include "client/guest/guest.h"

/* What a thread's creator knows of it. */
struct guest_birth {
    uint64_t time_ns;
    size_t stack_bytes;
    int hidden_signal;
};

/* Set in a thread while those that it creates are profd's own. */
extern OS_THREAD_LOCAL bool guest_creates_own_threads;

struct guest_birth guest_expect_thread(size_t stack_bytes);

/* Each is for the calling thread. */
void guest_main_thread_begin(void);
void guest_thread_begin(const struct guest_birth *birth);
void guest_thread_end(void);

/* Writes the caller's birth into a ring that nobody else has yet. */
void guest_thread_introduce(struct guest_ring *ring);

/* Tells the sampler what the caller's clocks stand at, as the process is about to end. */
void guest_thread_report(void);

/* For a sampler in the host: arms a thread unless it blocks the ticks, and adopts it if need be. */
void guest_thread_watch(pid_t tid, bool blocks_ticks);
void guest_thread_forget(pid_t tid);

#endif
