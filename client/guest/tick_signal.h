/*
 * The signal that carries the ticks. It is one that the host has no use for or, failing that, one
 * whose handler can be called from ours. Both candidates are ignored by default, so a host that
 * resets its handlers or calls exec comes to no harm.
 */
#ifndef PROFD_GUEST_TICK_SIGNAL_H
#define PROFD_GUEST_TICK_SIGNAL_H

#include "client/os/syscall.h"

#define GUEST_CANDIDATES (OS_SIGNAL_BIT(SIGURG) | OS_SIGNAL_BIT(SIGWINCH))

/* The one in use, or 0; and the same unless the host uses it too. Async-signal-safe. */
int guest_signal_number(void);
int guest_signal_unshared(void);

/* A set that takes in nearly all signals means none of them in particular. */
static inline bool guest_signal_is_blanket(uint64_t set)
{
    return set & OS_SIGNAL_BIT(SIGVTALRM) && set & OS_SIGNAL_BIT(SIGPWR);
}

/* Whether guest_signal_note_use would learn anything from these. Async-signal-safe. */
bool guest_signal_use_is_news(uint64_t masked, uint64_t awaited);

/* The rest need the guest's lock. */

/* Signals that the host has singled out: in a mask, or to wait for, which rules out sharing. */
void guest_signal_note_use(uint64_t masked, uint64_t awaited);

/* Installs the handler on the best signal, and returns that; 0 if none will do. */
int guest_signal_claim(bool may_share);

/* False if the host has replaced the handler behind our back. */
bool guest_signal_is_intact(void);

/* Puts the host's action back. Unless that is a handler, this drops every pending tick. */
void guest_signal_release(void);

#endif
