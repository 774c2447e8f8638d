/* Signal calls that go past the preload library's wrappers, which are there for the host alone. */
#ifndef PROFD_OS_SIGNALS_H
#define PROFD_OS_SIGNALS_H

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The preload library sets this to the C library's own. */
extern int (*os_sigaction)(int number, const struct sigaction *action, struct sigaction *old);

static inline void os_set_signal_mask(int how, const sigset_t *mask, sigset_t *old)
{
    syscall(SYS_rt_sigprocmask, how, mask, old, _NSIG / 8);
}

#endif
