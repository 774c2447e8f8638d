/* Works out what a thread did between two readings of its clocks. */
#include "client/states/polling/account.h"

#include "client/os/arithmetic.h"
#include "client/os/clock.h"

/* Less than this is the error in reading two clocks, not a sleep. */
#define NOISE_NS (OS_MS / 20)
#define SHORT_TURN_NS (OS_MS / 2)
#define LATELY_NS (100 * OS_MS)

/* The time between two readings. */
struct spell {
    uint64_t from_ns, to_ns;
    struct os_task_clocks spent;
    bool ends_blocked;
};

static uint64_t cursor_ns(const struct account *account)
{
    return ledger_cursor_ns(account->ledger);
}

static void spend(struct account *account, enum ledger_activity activity, uint64_t ns)
{
    if (!ns)
        return;
    ledger_switch(account->ledger, cursor_ns(account), activity);
    ledger_advance(account->ledger, cursor_ns(account) + ns);
}

/* It was asleep at the last reading, and has run since. */
static void wake(struct account *account, const struct spell *spell)
{
    uint64_t busy_ns = spell->spent.cpu_ns + spell->spent.wait_ns;
    uint64_t woke_ns = excess(spell->to_ns, busy_ns);

    /* After several wakings, only the time up to the last reading is surely the old sleep's. */
    if (spell->spent.arrivals > 1)
        woke_ns = least(woke_ns, spell->from_ns);
    else if (spell->ends_blocked && woke_ns > spell->from_ns)
        woke_ns -= (woke_ns - spell->from_ns) / 2;
    ledger_switch(account->ledger, woke_ns, LEDGER_PREEMPTED);
    account->arrivals = excess(spell->spent.arrivals, 1);
}

/*
 * Time that neither clock explains was slept if the thread has come back to a CPU since, and
 * otherwise taken by a hypervisor or by a pause. The most recent part of it is not yet certain: a
 * wait for a CPU is counted only once it is over.
 */
static void explain_rest(struct account *account, uint64_t until_ns)
{
    uint64_t rest_ns = excess(until_ns, cursor_ns(account));

    if (rest_ns < NOISE_NS)
        return;
    if (account->arrivals)
        ledger_add_short_sleeps(account->ledger, rest_ns, (uint32_t)account->arrivals);
    else
        spend(account, LEDGER_PREEMPTED, rest_ns);
    account->arrivals = 0;
}

/* The clocks do not say why it waited for a CPU. Short turns between sleeps were not forced. */
static bool waits_after_sleeps(const struct account *account, const struct spell *spell)
{
    bool has_just_woken = ledger_activity(account->ledger) == LEDGER_PREEMPTED;

    return spell->spent.arrivals > has_just_woken &&
           spell->spent.cpu_ns < spell->spent.arrivals * SHORT_TURN_NS &&
           spell->from_ns < account->seen_asleep_ns + LATELY_NS;
}

static void explain(struct account *account, const struct spell *spell)
{
    const struct os_task_clocks *spent = &spell->spent;

    if (ledger_activity(account->ledger) == LEDGER_ASLEEP)
        wake(account, spell);
    else
        account->arrivals += spent->arrivals;
    /* The clocks leap when a thread takes over the tid of another, as it does by exec. */
    uint64_t cpu_ns =
        least(spent->cpu_ns, excess(spell->to_ns + 2 * account->stale_ns, cursor_ns(account)));
    uint64_t wait_ns = least(spent->wait_ns, excess(spell->to_ns, cursor_ns(account) + cpu_ns));
    if (waits_after_sleeps(account, spell))
        ledger_add_wakings(account->ledger, wait_ns);
    else
        spend(account, LEDGER_PREEMPTED, wait_ns);
    spend(account, LEDGER_RUNNING, cpu_ns);
    if (spell->ends_blocked) {
        uint64_t half_turn_ns = (spell->to_ns - spell->from_ns) / most(spent->arrivals, 1) / 2;
        explain_rest(account, spent->arrivals > 1 ? spell->to_ns - half_turn_ns : spell->from_ns);
        ledger_switch(account->ledger, cursor_ns(account), LEDGER_ASLEEP);
        account->arrivals = 0;
        account->seen_asleep_ns = spell->to_ns;
    } else if (cpu_ns) {
        explain_rest(account, excess(spell->from_ns, account->stale_ns));
    }
}

bool account_reading(struct account *account, uint64_t time_ns, const struct os_task_clocks *clocks,
                     bool is_blocked)
{
    const struct os_task_clocks *before = &account->clocks;
    uint64_t arrivals = excess(clocks->arrivals, before->arrivals);
    uint64_t pauses = least(account->pauses, arrivals);
    struct spell spell = {.from_ns = account->at_ns,
                          .to_ns = most(time_ns, account->at_ns),
                          .spent = {excess(clocks->cpu_ns, before->cpu_ns),
                                    excess(clocks->wait_ns, before->wait_ns), arrivals - pauses},
                          .ends_blocked = is_blocked};
    /* A report may have been ahead of the scheduler's count. */
    bool is_behind =
        clocks->cpu_ns < before->cpu_ns && clocks->cpu_ns + account->stale_ns >= before->cpu_ns;

    account->at_ns = spell.to_ns;
    /* One that has just woken shows its wait at once, and its CPU time only at the next tick. */
    if (!spell.spent.cpu_ns && ledger_activity(account->ledger) == LEDGER_ASLEEP)
        return false;
    account->clocks = (struct os_task_clocks){is_behind ? before->cpu_ns : clocks->cpu_ns,
                                              clocks->wait_ns, clocks->arrivals};
    account->pauses -= pauses;
    explain(account, &spell);
    return true;
}

void account_report(struct account *account, uint64_t time_ns, uint64_t cpu_ns, bool has_slept)
{
    struct spell spell = {.from_ns = account->at_ns,
                          .to_ns = most(time_ns, account->at_ns),
                          .spent.cpu_ns = excess(cpu_ns, account->clocks.cpu_ns)};

    if (!spell.spent.cpu_ns)
        return;
    account->clocks.cpu_ns = cpu_ns;
    account->at_ns = spell.to_ns;
    account->arrivals = has_slept;
    explain(account, &spell);
    account->arrivals = has_slept;
    explain_rest(account, spell.to_ns);
}

void account_close(struct account *account)
{
    uint64_t rest_ns = excess(account->at_ns, cursor_ns(account));

    if (ledger_activity(account->ledger) != LEDGER_ASLEEP)
        spend(account, rest_ns > 2 * account->stale_ns ? LEDGER_PREEMPTED : LEDGER_RUNNING,
              rest_ns);
}
