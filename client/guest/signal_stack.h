/*
 * Gives each thread an alternate stack for its ticks. A signal frame takes over 3 KiB, which a
 * coroutine may not have to spare. The host's own alternate stack is used if it can hold one.
 * All of these are for the calling thread, and need the guest's lock.
 */
#ifndef PROFD_GUEST_SIGNAL_STACK_H
#define PROFD_GUEST_SIGNAL_STACK_H

#include "client/guest/threads.h"

/* False if there is no memory. */
bool guest_signal_stack_begin(struct guest_thread *thread);
void guest_signal_stack_end(const struct guest_thread *thread);

/* The host's sigaltstack, which never shows it ours. Returns 0 or a negative errno. */
int guest_signal_stack_swap(struct guest_thread *thread, const stack_t *wanted, stack_t *old);

/* The host has set a signal's action, with SA_ONSTACK or without. `thread` may be NULL. */
void guest_signal_stack_note_action(struct guest_thread *thread, int number, bool is_on_stack);

/* What has been added to the mask of that action, and is to be hidden from the host. */
uint64_t guest_signal_stack_added_mask(int number);

#endif
