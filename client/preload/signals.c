/*
 * Wraps the signal calls, so that the host never meets the timer engine's signal: it is not left
 * pending behind a mask, not waited for, and given up when the host wants it for itself.
 */
#include "client/os/signals.h"

#include <errno.h>
#include <pthread.h>
#include <sys/signalfd.h>

#include "client/api/start.h"
#include "client/preload/wrap.h"
#include "client/sampler/timer_signal.h"

WRAP_NEXT(sigaction)
WRAP_NEXT(signal)
WRAP_NEXT(pthread_sigmask)
WRAP_NEXT(sigtimedwait)
WRAP_NEXT(sigwaitinfo)
WRAP_NEXT(sigwait)
WRAP_NEXT(signalfd)

/* The signal that this thread believes it has blocked, though it has not; or 0. */
static __thread int believed_blocked __attribute__((tls_model("initial-exec")));

void signals_guard(void)
{
    os_sigaction = next_sigaction();
    timer_signal_set_guarded();
}

/* A program can be started with everything blocked, and its threads inherit that. */
void signals_unblock(void)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static void yield_to_host(int number)
{
    bool was_ours = number == timer_signal_number();
    sigset_t one;

    timer_signal_yield(number);
    if (was_ours)
        start_flush();
    if (believed_blocked != number)
        return;
    sigemptyset(&one);
    sigaddset(&one, number);
    os_set_signal_mask(SIG_BLOCK, &one, NULL);
    believed_blocked = 0;
}

/*
 * Gives the set less our signal. A set that takes in nearly all signals means none in particular,
 * but one that singles ours out shows that the host has a use for it.
 */
static const sigset_t *without_ours(const sigset_t *set, sigset_t *copy)
{
    int number = timer_signal_number();

    if (!set || !number || sigismember(set, number) != 1)
        return set;
    if (sigismember(set, SIGVTALRM) != 1 || sigismember(set, SIGPWR) != 1) {
        yield_to_host(number);
        return set;
    }
    *copy = *set;
    sigdelset(copy, number);
    return copy;
}

static bool is_handler(sighandler_t handler)
{
    return handler != SIG_DFL && handler != SIG_IGN;
}

/* Our handler does nothing that the default would not, so it can stay. */
static bool resets_ours(int number, sighandler_t handler)
{
    return handler == SIG_DFL && number && number == timer_signal_number();
}

PROFD_API int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    if (act && is_handler(act->sa_handler))
        yield_to_host(sig);
    int result = next_sigaction()(sig, act && resets_ours(sig, act->sa_handler) ? NULL : act, oact);
    if (result == 0 && oact && timer_signal_is_handler(oact->sa_handler))
        *oact = (struct sigaction){.sa_handler = SIG_DFL};
    return result;
}

PROFD_API sighandler_t signal(int sig, sighandler_t handler)
{
    if (resets_ours(sig, handler))
        return SIG_DFL;
    if (is_handler(handler))
        yield_to_host(sig);
    sighandler_t old = next_signal()(sig, handler);
    return timer_signal_is_handler(old) ? SIG_DFL : old;
}

PROFD_API int pthread_sigmask(int how, const sigset_t *newmask, sigset_t *oldmask)
{
    sigset_t copy;
    int number = timer_signal_number(), believed = believed_blocked;
    const sigset_t *real = how == SIG_UNBLOCK ? newmask : without_ours(newmask, &copy);

    if (real != newmask)
        believed_blocked = number;
    else if (newmask && believed &&
             (how == SIG_SETMASK || (how == SIG_UNBLOCK && sigismember(newmask, believed) == 1)))
        believed_blocked = 0;
    int error = next_pthread_sigmask()(how, real, oldmask);
    if (!error && oldmask && believed)
        sigaddset(oldmask, believed);
    return error;
}

PROFD_API int sigprocmask(int how, const sigset_t *set, sigset_t *oset)
{
    int error = pthread_sigmask(how, set, oset);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

PROFD_API int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    sigset_t copy;
    return next_sigtimedwait()(without_ours(set, &copy), info, timeout);
}

PROFD_API int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    sigset_t copy;
    return next_sigwaitinfo()(without_ours(set, &copy), info);
}

PROFD_API int sigwait(const sigset_t *set, int *sig)
{
    sigset_t copy;
    return next_sigwait()(without_ours(set, &copy), sig);
}

PROFD_API int signalfd(int fd, const sigset_t *mask, int flags)
{
    sigset_t copy;
    return next_signalfd()(fd, without_ours(mask, &copy), flags);
}
