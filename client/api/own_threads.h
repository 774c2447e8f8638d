/*
 * The two threads that a client has in its host: the sampler, and one that outlives it. The last
 * thread to end runs exit, which flushes the host's stdio, so it needs the host's descriptors.
 */
#ifndef PROFD_API_OWN_THREADS_H
#define PROFD_API_OWN_THREADS_H

#include <sys/types.h>

/* Starts both. `sample` runs once both have written their ids. Returns 0 or a negative errno. */
int own_threads_start(void (*sample)(void), pid_t tids[2]);

/* Returns once `sample` has, and the kernel no longer counts either thread in the process. */
void own_threads_join(void);

#endif
