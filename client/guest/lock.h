/* The guest's lock. Its holder has every signal blocked, so a handler of the host's may take it. */
#ifndef PROFD_GUEST_LOCK_H
#define PROFD_GUEST_LOCK_H

#include <stdbool.h>
#include <stdint.h>

/* Makes it this process's, and free: at the start, and in a forked child. */
void guest_lock_reset(void);

/*
 * Gives the signal mask that guest_unlock is to restore. False where the guest must do nothing:
 * under a filter, and in a child that came of vfork or a bare clone.
 */
bool guest_lock(uint64_t *mask);
void guest_unlock(uint64_t mask);

/* From now on, the guest makes no system call in this process or in those that it forks. */
void guest_forbid_calls(void);
bool guest_may_call(void);

#endif
