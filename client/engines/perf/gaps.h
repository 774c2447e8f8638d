/*
 * An ordinary user gets no samples in the kernel, so a sample that was due and did not come is
 * taken to have fallen there. A timer that misses its time looks the same, as on an overloaded
 * hypervisor.
 */
#ifndef PROFD_ENGINES_PERF_GAPS_H
#define PROFD_ENGINES_PERF_GAPS_H

#include "client/tasks/tasks.h"

/* Compares a thread's gaps with its system time, now and then. True if it now doubts them. */
bool perf_gaps_check(struct thread *thread);

/*
 * With a long period, a switch costs most just before a sample is due, so too many fall in the
 * kernel. This makes the thread's system time decide how much of its gaps is Kernel.
 */
void perf_gaps_divide(struct thread *thread);

#endif
