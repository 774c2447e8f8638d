/* Chooses the signal that carries the ticks, and passes on those that are the host's. */
#include "client/guest/tick_signal.h"

#include "client/guest/ticks.h"

static struct {
    int number, unshared;
    uint64_t masked, awaited;
    struct os_action hosts;
} state;

int guest_signal_number(void)
{
    return __atomic_load_n(&state.number, __ATOMIC_RELAXED);
}

int guest_signal_unshared(void)
{
    return __atomic_load_n(&state.unshared, __ATOMIC_RELAXED);
}

bool guest_signal_use_is_news(uint64_t masked, uint64_t awaited)
{
    return GUEST_CANDIDATES & ((masked & ~__atomic_load_n(&state.masked, __ATOMIC_RELAXED)) |
                               (awaited & ~__atomic_load_n(&state.awaited, __ATOMIC_RELAXED)));
}

void guest_signal_note_use(uint64_t masked, uint64_t awaited)
{
    __atomic_fetch_or(&state.masked, masked, __ATOMIC_RELAXED);
    __atomic_fetch_or(&state.awaited, awaited, __ATOMIC_RELAXED);
}

/* As the kernel would have. */
static void call_host(int number, siginfo_t *info, ucontext_t *context)
{
    struct os_action action = state.hosts;
    uint64_t mask;

    if (!os_action_handles(&action))
        return;
    if (action.flags & SA_RESETHAND)
        state.hosts.handler = SIG_DFL;
    cpu_copy(&mask, &context->uc_sigmask, sizeof mask);
    os_mask_signals(SIG_SETMASK,
                    mask | action.mask | (action.flags & SA_NODEFER ? 0 : OS_SIGNAL_BIT(number)));
    ((void (*)(int, siginfo_t *, void *))action.handler)(number, info, context);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (!guest_ticks_take(info, context))
        call_host(number, info, context);
}

static bool is_free(int number)
{
    struct os_action action = os_swap_action(number, NULL);
    return !((state.masked | state.awaited) & OS_SIGNAL_BIT(number)) && !os_action_handles(&action);
}

/*
 * SIGURG comes first as it is rare, and a real one would now cut a sleep short. It is the last to
 * be shared, since Go sends it to its own threads, and a pending tick would swallow it.
 */
static int choose(bool may_share, bool *is_shared)
{
    int number = is_free(SIGURG) ? SIGURG : is_free(SIGWINCH) ? SIGWINCH : 0;

    *is_shared = !number;
    if (number || !may_share)
        return number;
    if (!(state.awaited & OS_SIGNAL_BIT(SIGWINCH)))
        return SIGWINCH;
    return state.awaited & OS_SIGNAL_BIT(SIGURG) ? 0 : SIGURG;
}

int guest_signal_claim(bool may_share)
{
    bool is_shared;
    int number = choose(may_share, &is_shared);

    if (!number)
        return 0;
    state.hosts = os_swap_action(number, NULL);
    unsigned long restart =
        os_action_handles(&state.hosts) ? state.hosts.flags & SA_RESTART : SA_RESTART;
    /* No handler of the host's may run inside ours, and jump out of it. */
    state.hosts = os_swap_action(
        number, &(struct os_action){.handler = on_signal,
                                    .flags = SA_SIGINFO | SA_ONSTACK | SA_RESTORER | restart,
                                    .restorer = cpu_return_from_signal,
                                    .mask = UINT64_MAX});
    __atomic_store_n(&state.number, number, __ATOMIC_RELAXED);
    __atomic_store_n(&state.unshared, is_shared ? 0 : number, __ATOMIC_RELAXED);
    return number;
}

bool guest_signal_is_intact(void)
{
    return state.number && os_swap_action(state.number, NULL).handler == on_signal;
}

void guest_signal_release(void)
{
    if (guest_signal_is_intact())
        os_swap_action(state.number, &state.hosts);
    __atomic_store_n(&state.number, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&state.unshared, 0, __ATOMIC_RELAXED);
}
