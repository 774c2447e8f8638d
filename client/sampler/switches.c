/* Completes what switch records say of a thread, with its clocks and its stack when it sleeps. */
#include "client/sampler/state.h"

/* The exit record of a thread whose files have gone comes well within this, unless it was lost. */
#define EXIT_RECORD_WAIT_NS (200 * OS_MS)
/* For a run that goes on and on. With cold caches a reading costs tens of microseconds. */
#define CLOCKS_EVERY_NS (45 * OS_MS)
/* Reading a thousand sleepers in one step would leave the rings to overflow. */
#define FIRST_LOOKS_NS (5 * OS_MS)

/* False if the thread has gone. */
static bool correct(struct sampler *sampler, struct thread *thread)
{
    struct thread_clocks clocks;
    bool is_stale = !sampler->target.inside && thread->ledger.activity == LEDGER_RUNNING;

    if (!threads_read_clocks(sampler, thread, true, &clocks))
        return false;
    /* A kernel without scheduler statistics gives zeros. */
    if (clocks.cpu_ns)
        ledger_correct(&thread->ledger, clocks.cpu_ns, clocks.wait_ns,
                       is_stale ? sampler->stale_ns : 0);
    return true;
}

static void tend(struct sampler *sampler, struct thread *thread, uint64_t now_ns, bool publish)
{
    struct ledger *ledger = &thread->ledger;
    struct sleeper sleeper;

    if (thread->skipped) {
        threads_mark_quiet(thread);
        return;
    }
    threads_mark_busy(sampler, thread);
    ledger_advance(sampler, thread, now_ns);
    if (ledger_wants_clocks(ledger, now_ns, sampler->rules.interval_ns,
                            publish && now_ns >= thread->clocks_due_ns)) {
        thread->clocks_due_ns = now_ns + CLOCKS_EVERY_NS;
        if (correct(sampler, thread))
            thread->gone_ns = 0;
        else if (!thread->gone_ns)
            thread->gone_ns = now_ns;
    }
    bool busy = ledger_settle(sampler, thread, now_ns, publish);
    /* Only now: the sleep before this one still needed the stack that the daemon holds. */
    if (ledger->activity == LEDGER_ASLEEP && !ledger->sleep.tried)
        ledger->sleep.tried = sleeper_locate(sampler, thread, &sleeper) < 0 ||
                              sleeper_send_stack(sampler, thread, &sleeper);

    if (thread->gone_ns && now_ns > thread->gone_ns + EXIT_RECORD_WAIT_NS && sampler->has_lost)
        threads_end(sampler, thread, thread->gone_ns);
    else if (!busy)
        threads_mark_quiet(thread);
}

bool switches_tend(struct sampler *sampler, uint64_t now_ns, bool publish)
{
    bool put_off = false;

    for (struct thread *thread = sampler->busy, *next; thread; thread = next) {
        const struct ledger *ledger = &thread->ledger;
        bool is_first_look = !ledger->has_base && !ledger->in_run && !ledger->sleep.tried;

        next = thread->next_busy;
        if (is_first_look && os_now_ns() > now_ns + FIRST_LOOKS_NS)
            put_off = true;
        else
            tend(sampler, thread, now_ns, publish);
    }
    return put_off;
}
