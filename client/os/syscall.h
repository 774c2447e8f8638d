/* System calls made directly: errno stays, nothing interposes, and none is a cancellation point. */
#ifndef PROFD_OS_SYSCALL_H
#define PROFD_OS_SYSCALL_H

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/cpu/cpu.h"
#include "client/os/clock.h"

/* Takes the number and up to six arguments. Returns the result, or a negative errno. */
#define OS_SYSCALL(...) OS_SYSCALL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define OS_SYSCALL_(number, a, b, c, d, e, f, ...)                                                 \
    cpu_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/*
 * A sampler has a table of descriptors of its own. A host's ThreadSanitizer knows of one table
 * only, and would take those that open or close through the C library for the host's of the same
 * number.
 */
static inline void os_close_fd(int fd)
{
#ifdef __SANITIZE_THREAD__
    /* On a main thread, as in `record`, the table is shared, so our own sanitizer has to hear. */
    if (gettid() == getpid()) {
        close(fd);
        return;
    }
#endif
    OS_SYSCALL(SYS_close, fd);
}

/* Like os_clock_ns. The vDSO's exact clock uses an instruction that a host may have forbidden. */
static inline uint64_t os_kernel_clock_ns(clockid_t clock)
{
    struct timespec time = {0};

    OS_SYSCALL(SYS_clock_gettime, clock, &time);
    return os_timespec_ns(time);
}

/* A set of signals, as the kernel has it. */
#define OS_SIGNAL_BIT(number) (1ull << ((number)-1))

/* The C library sends these to its threads, and waits for them to answer. */
#define OS_LIBC_SIGNALS (OS_SIGNAL_BIT(SIGRTMIN) - OS_SIGNAL_BIT(32))

/* Returns the mask before. */
static inline uint64_t os_mask_signals(int how, uint64_t mask)
{
    uint64_t old = 0;
    OS_SYSCALL(SYS_rt_sigprocmask, how, &mask, &old, sizeof mask);
    return old;
}

#ifndef SA_RESTORER
#define SA_RESTORER 0x04000000
#endif

/* A signal's action, as the kernel has it. */
struct os_action {
    void *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Takes NULL to change nothing. Returns the action before. */
static inline struct os_action os_swap_action(int number, const struct os_action *action)
{
    struct os_action old = {0};
    OS_SYSCALL(SYS_rt_sigaction, number, action, &old, sizeof old.mask);
    return old;
}

static inline bool os_action_handles(const struct os_action *action)
{
    return action->handler != SIG_DFL && action->handler != SIG_IGN;
}

#endif
