/*
 * A second source of ticks, for threads that run scripts: a perf event that signals its thread at
 * the full rate, in user code alone. The timer still tells how much time there was, and which of it
 * was the kernel's.
 */
#ifndef PROFD_GUEST_EVENTS_H
#define PROFD_GUEST_EVENTS_H

#include "client/guest/threads.h"

/* These need the guest's lock. A thread whose event is refused has the timer alone. */
void guest_events_arm(struct guest_thread *thread, int signal_number, uint64_t period_ns);
void guest_events_disarm(struct guest_thread *thread);

/* The rest are for the handler. The calling thread, if the signal is from its event; or NULL. */
struct guest_thread *guest_events_sender(const siginfo_t *info);

/* Of a tick of the timer in user code. True if the event's ticks will stand for its time. */
bool guest_events_take_over(struct guest_thread *thread, uint32_t periods);

/* How many of the timer's periods a tick of the event stands for, if it comes every `usual`. */
uint32_t guest_events_periods(struct guest_thread *thread, uint32_t usual);

#endif
