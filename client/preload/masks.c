/*
 * Wraps the calls that block signals or wait for them, so that the host never meets a tick: none is
 * left pending behind a mask, none is waited for, and a signal that the host singles out is its
 * own.
 */
#include <errno.h>
#include <sys/signalfd.h>

#include "client/guest/guest.h"
#include "client/guest/lock.h"
#include "client/guest/tick_signal.h"
#include "client/guest/ticks.h"
#include "client/preload/wrap.h"

WRAP_NEXT(pthread_sigmask)
WRAP_NEXT(sigtimedwait)
WRAP_NEXT(sigwaitinfo)
WRAP_NEXT(sigwait)
WRAP_NEXT(signalfd)

static uint64_t bit_of(int number)
{
    return number ? OS_SIGNAL_BIT(number) : 0;
}

/* The ticks move to another signal if theirs is among these. */
static void yield(uint64_t masked, uint64_t awaited)
{
    uint64_t mask;

    if (!guest_signal_use_is_news(masked, awaited) || !guest_lock(&mask))
        return;
    guest_signal_note_use(masked, awaited);
    if ((masked | awaited) & bit_of(guest_signal_number())) {
        guest_suspend();
        guest_resume();
        guest_review_mask(&mask);
    }
    guest_unlock(mask);
}

/* The ticks have moved, or stopped, since this thread hid their signal. */
static void stop_hiding(struct guest_thread *self)
{
    uint64_t mask;

    if (guest_lock(&mask)) {
        guest_review_mask(&mask);
        guest_unlock(mask);
    } else {
        os_mask_signals(SIG_BLOCK, bit_of(self->hidden_signal));
        self->hidden_signal = 0;
    }
}

/* A signal that the host uses too is really blocked, so the timer rests meanwhile. */
static void follow_shared(struct guest_thread *self, bool is_blocked)
{
    uint64_t mask;

    if (self->blocks_ticks == is_blocked || !guest_lock(&mask))
        return;
    self->blocks_ticks = is_blocked;
    if (is_blocked)
        guest_ticks_disarm(self);
    guest_arm(self);
    guest_unlock(mask);
}

/* Gives the set that the kernel is to have. */
static uint64_t change_mask(struct guest_thread *self, int how, uint64_t set)
{
    int number = guest_signal_number();
    bool is_in_set = set & bit_of(number), is_blocked = is_in_set && how != SIG_UNBLOCK;

    if (!is_in_set && how != SIG_SETMASK)
        return set;
    bool hides = is_blocked && number == guest_signal_unshared();
    self->hidden_signal = hides ? number : 0;
    follow_shared(self, is_blocked && !hides);
    return hides ? set & ~bit_of(number) : set;
}

PROFD_API int pthread_sigmask(int how, const sigset_t *newmask, sigset_t *oldmask)
{
    struct guest_thread *self = guest_self;
    bool blocks = newmask && (how == SIG_BLOCK || how == SIG_SETMASK);
    sigset_t copy;

    if (!self)
        return next_pthread_sigmask()(how, newmask, oldmask);
    if (blocks && !guest_signal_is_blanket(*WRAP_SIGNALS(newmask)))
        yield(*WRAP_SIGNALS(newmask), 0);
    if (self->hidden_signal && self->hidden_signal != guest_signal_unshared())
        stop_hiding(self);
    int hidden_before = self->hidden_signal;
    if (blocks || (newmask && how == SIG_UNBLOCK)) {
        copy = *newmask;
        *WRAP_SIGNALS(&copy) = change_mask(self, how, *WRAP_SIGNALS(newmask));
        newmask = &copy;
    }
    int error = next_pthread_sigmask()(how, newmask, oldmask);
    if (!error && oldmask)
        *WRAP_SIGNALS(oldmask) |= bit_of(hidden_before);
    return error;
}

PROFD_API int sigprocmask(int how, const sigset_t *set, sigset_t *oset)
{
    int error = pthread_sigmask(how, set, oset);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

static const sigset_t *without_ticks(const sigset_t *set, sigset_t *copy)
{
    if (!set || !(guest_is_wrapping() || guest_signal_number()))
        return set;
    if (!guest_signal_is_blanket(*WRAP_SIGNALS(set)) || !guest_signal_unshared())
        yield(0, *WRAP_SIGNALS(set));
    *copy = *set;
    *WRAP_SIGNALS(copy) &= ~bit_of(guest_signal_unshared());
    return copy;
}

PROFD_API int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    sigset_t copy;
    return next_sigtimedwait()(without_ticks(set, &copy), info, timeout);
}

PROFD_API int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    sigset_t copy;
    return next_sigwaitinfo()(without_ticks(set, &copy), info);
}

PROFD_API int sigwait(const sigset_t *set, int *sig)
{
    sigset_t copy;
    return next_sigwait()(without_ticks(set, &copy), sig);
}

PROFD_API int signalfd(int fd, const sigset_t *mask, int flags)
{
    sigset_t copy;
    return next_signalfd()(fd, without_ticks(mask, &copy), flags);
}
