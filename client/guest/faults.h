/* Runs code of the host's in a tick, and survives it if that follows a wild pointer. */
#ifndef PROFD_GUEST_FAULTS_H
#define PROFD_GUEST_FAULTS_H

#include "client/os/syscall.h"

/* The wrappers take the guest's lock for these, so the host never sees our handler for them. */
#define GUEST_FAULTS (OS_SIGNAL_BIT(SIGSEGV) | OS_SIGNAL_BIT(SIGBUS))

/* False if the job faulted and was abandoned, or could not be run. It takes the guest's lock. */
bool guest_faults_survive(void (*job)(void *context), void *context);

/* In a child that was forked while another thread ran a job. */
void guest_faults_after_fork(void);

#endif
