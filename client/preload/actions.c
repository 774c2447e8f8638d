/* Wraps the calls that set a signal's action or stack, so that the host sees only its own. */
#include <errno.h>

#include "client/guest/faults.h"
#include "client/guest/guest.h"
#include "client/guest/lock.h"
#include "client/guest/signal_stack.h"
#include "client/guest/tick_signal.h"
#include "client/preload/wrap.h"

WRAP_NEXT(sigaction)
WRAP_NEXT(signal)
WRAP_NEXT(sigaltstack)

/* While the host deals with a signal, that one is not ours. */
struct loan {
    bool is_locked, is_lent;
    uint64_t mask;
};

static bool concerns_guest(int number, bool is_on_stack)
{
    return number > 0 && number < NSIG && (guest_is_wrapping() || guest_signal_number()) &&
           (OS_SIGNAL_BIT(number) & (GUEST_CANDIDATES | GUEST_FAULTS) || is_on_stack ||
            guest_signal_stack_added_mask(number));
}

static struct loan lend(int number, bool is_on_stack)
{
    struct loan loan = {0};

    loan.is_locked = concerns_guest(number, is_on_stack) && guest_lock(&loan.mask);
    loan.is_lent = loan.is_locked && number == guest_signal_number();
    if (loan.is_lent)
        guest_suspend();
    return loan;
}

static void take_back(struct loan *loan)
{
    if (loan->is_lent) {
        guest_resume();
        guest_review_mask(&loan->mask);
    }
    if (loan->is_locked)
        guest_unlock(loan->mask);
}

PROFD_API int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    bool is_on_stack = act && act->sa_flags & SA_ONSTACK;
    struct loan loan = lend(sig, is_on_stack);
    int result = next_sigaction()(sig, act, oact);

    if (loan.is_locked && result == 0 && oact)
        *WRAP_SIGNALS(&oact->sa_mask) &= ~guest_signal_stack_added_mask(sig);
    if (loan.is_locked && result == 0 && act)
        guest_signal_stack_note_action(guest_self, sig, is_on_stack);
    take_back(&loan);
    return result;
}

static sighandler_t set_handler(__typeof__(signal) *next, int number, sighandler_t handler)
{
    struct loan loan = lend(number, false);
    sighandler_t old = next(number, handler);

    if (loan.is_locked && old != SIG_ERR)
        guest_signal_stack_note_action(guest_self, number, false);
    take_back(&loan);
    return old;
}

PROFD_API sighandler_t signal(int sig, sighandler_t handler)
{
    return set_handler(next_signal(), sig, handler);
}

#ifdef __GLIBC__
WRAP_NEXT(__sysv_signal)

/* What glibc makes of `signal` in a program that asks for strict ISO C. */
PROFD_API sighandler_t __sysv_signal(int sig, sighandler_t handler)
{
    return set_handler(next___sysv_signal(), sig, handler);
}
#endif

PROFD_API int sigaltstack(const stack_t *ss, stack_t *oss)
{
    uint64_t mask;

    if (!guest_self || !guest_lock(&mask))
        return next_sigaltstack()(ss, oss);
    int status = guest_signal_stack_swap(guest_self, ss, oss);
    guest_unlock(mask);
    if (status < 0)
        errno = -status;
    return status < 0 ? -1 : 0;
}
