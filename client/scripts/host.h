/* The runtime that this process runs scripts with, and its frames at each tick. */
#ifndef PROFD_SCRIPTS_HOST_H
#define PROFD_SCRIPTS_HOST_H

#include "client/guest/ring.h"
#include "client/guest/threads.h"
#include "client/scripts/workspace.h"

/* Looks for a runtime that is built in, unless there is one already. True if there is one now. */
bool scripts_host_find(void);

/* The rest are async-signal-safe. */
bool scripts_host_has_runtime(void);

/*
 * The frames of the interrupted thread, or NULL. Their functions are in the ring by then. They stay
 * until they are released.
 */
const struct script_stack *scripts_host_take(struct guest_ring *ring,
                                             const struct guest_thread *thread, uintptr_t sp);
void scripts_host_release(const struct script_stack *stack); /* takes NULL */

/* In a forked child, whose other threads will release nothing. */
void scripts_host_after_fork(void);

#endif
