/* Works out what threads did from their clocks, where there are no switch records. */
#include <errno.h>
#include <string.h>

#include "client/sampler/farewells.h"
#include "client/sampler/state.h"
#include "client/sampler/timer_signal.h"

/* A sleeper is looked at less often the longer it has slept, down to this. */
#define SLEEPER_PERIOD_MAX_NS (200 * OS_MS)
#define NAME_PERIOD_MAX_NS OS_SECOND
#define NEWBORN_NS OS_SECOND
/* Less than this is the error in reading two clocks, not a sleep. */
#define NOISE_NS (OS_MS / 20)

enum {
    SLEEPER_PERIOD_SHARE = 8, /* of its sleep so far */
};

/* What a thread did between two looks at it. */
struct spell {
    uint64_t from_ns, to_ns;
    struct thread_clocks spent;
    bool blocked;
};

void poll_begin(struct sampler *sampler, struct thread *thread)
{
    thread->poll.at_ns = thread->start_ns;
    if (thread->ledger.has_base)
        return;
    if (sampler->started && !sampler->perf) {
        /* It was born since the last look, and all that its clocks hold is ours to show. */
        struct thread_clocks clocks;
        threads_read_clocks(sampler, thread, true, &clocks);
        uint64_t age_ns = clocks.cpu_ns + clocks.wait_ns;
        if (age_ns < NEWBORN_NS) {
            thread->start_ns = most(thread->start_ns - age_ns, thread->process->start_ns);
            thread->poll.at_ns = thread->start_ns;
            ledger_begin(&thread->ledger, thread->start_ns, LEDGER_RUNNING);
            return;
        }
    }
    threads_read_clocks(sampler, thread, true, &thread->poll.clocks);
    if (thread->ledger.activity == LEDGER_RUNNABLE)
        thread->ledger.activity = LEDGER_RUNNING;
}

static void spend(struct sampler *sampler, struct thread *thread, enum ledger_activity activity,
                  uint64_t ns)
{
    if (!ns)
        return;
    ledger_switch(sampler, thread, thread->ledger.cursor_ns, activity);
    ledger_advance(sampler, thread, thread->ledger.cursor_ns + ns);
}

/* It was asleep at the last look, and has run since. */
static void account_waking(struct sampler *sampler, struct thread *thread,
                           const struct spell *spell)
{
    uint64_t busy_ns = spell->spent.cpu_ns + spell->spent.wait_ns;
    uint64_t woke_ns = excess(spell->to_ns, busy_ns);

    /* After several wakings, only the time up to the last look is known to be the old sleep's. */
    if (spell->spent.arrivals > 1)
        woke_ns = least(woke_ns, spell->from_ns);
    else if (spell->blocked && woke_ns > spell->from_ns)
        woke_ns -= (woke_ns - spell->from_ns) / 2;
    ledger_switch(sampler, thread, woke_ns, LEDGER_PREEMPTED);
    thread->poll.arrivals = excess(spell->spent.arrivals, 1);
}

/*
 * Time that neither clock explains was slept if the thread has come back to a CPU since, and
 * otherwise taken by a hypervisor. The most recent part of it is not yet certain: a wait for a CPU
 * is counted only once it is over.
 */
static void account_rest(struct sampler *sampler, struct thread *thread, uint64_t until_ns)
{
    uint64_t rest_ns = excess(until_ns, thread->ledger.cursor_ns);

    if (rest_ns < NOISE_NS)
        return;
    if (thread->poll.arrivals)
        ledger_doze(sampler, thread, rest_ns, (uint32_t)thread->poll.arrivals);
    else
        spend(sampler, thread, LEDGER_PREEMPTED, rest_ns);
    thread->poll.arrivals = 0;
}

static void account(struct sampler *sampler, struct thread *thread, const struct spell *spell)
{
    if (thread->ledger.activity == LEDGER_ASLEEP)
        account_waking(sampler, thread, spell);
    else
        thread->poll.arrivals += spell->spent.arrivals;
    spend(sampler, thread, LEDGER_PREEMPTED,
          least(spell->spent.wait_ns,
                excess(spell->to_ns, thread->ledger.cursor_ns + spell->spent.cpu_ns)));
    spend(sampler, thread, LEDGER_RUNNING, spell->spent.cpu_ns);
    if (spell->blocked) {
        account_rest(sampler, thread,
                     spell->spent.arrivals > 1 ? spell->to_ns - (spell->to_ns - spell->from_ns) /
                                                                    spell->spent.arrivals / 2
                                               : spell->from_ns);
        ledger_switch(sampler, thread, thread->ledger.cursor_ns, LEDGER_ASLEEP);
        thread->poll.arrivals = 0;
    } else if (spell->spent.cpu_ns) {
        account_rest(sampler, thread, excess(spell->from_ns, sampler->stale_ns));
    }
}

static void check_name(struct sampler *sampler, struct thread *thread, uint64_t now_ns)
{
    struct process *process = thread->process;
    char name[WIRE_THREAD_NAME_SIZE + 1];
    ssize_t length =
        os_read_file(name, sizeof name, "/proc/%d/task/%d/comm", process->pid, thread->tid);

    thread->poll.name_due_ns =
        now_ns + least(excess(now_ns, thread->start_ns) / 2, NAME_PERIOD_MAX_NS);
    if (length <= 0)
        return;
    name[length - 1] = 0;
    threads_rename(sampler, thread, name, now_ns);
    /* From outside, a new name is all that shows of an exec. */
    if (thread->tid == process->pid && !sampler->target.inside &&
        strcmp(process->name, name) != 0) {
        memcpy(process->name, thread->name, sizeof process->name);
        processes_announce(sampler, process, WIRE_PROCESS_SEEN, now_ns);
    }
}

/* The stack belongs to this sleep only if the thread has not run since `clocks` were read. */
static void read_stack(struct sampler *sampler, struct thread *thread,
                       const struct sleeper *sleeper)
{
    struct ledger_sleep *sleep = &thread->ledger.sleep;
    struct thread_clocks after;

    sleep->tried = sleeper_send_stack(sampler, thread, sleeper);
    if (sleep->read_until_ns)
        sleep->read_until_ns = threads_read_clocks(sampler, thread, true, &after) &&
                               after.cpu_ns == thread->poll.clocks.cpu_ns;
}

static bool has_slept_on(struct sampler *sampler, struct thread *thread)
{
    struct thread_clocks clocks;

    if (thread->ledger.activity != LEDGER_ASLEEP || !thread->ledger.sleep.tried)
        return false;
    if (sampler->target.inside)
        return os_clock_ns(threads_cpu_clock(thread->tid)) == thread->poll.clocks.cpu_ns;
    return threads_read_clocks(sampler, thread, true, &clocks) &&
           clocks.cpu_ns == thread->poll.clocks.cpu_ns;
}

/* Brings the thread's ledger up to date. False if the thread has ended. */
static bool look(struct sampler *sampler, struct thread *thread)
{
    struct spell spell = {.from_ns = thread->poll.at_ns};
    const struct thread_clocks *before = &thread->poll.clocks;
    struct thread_clocks clocks;
    struct sleeper sleeper;

    /* A thread whose turns never reach a tick would never be sampled. */
    if (!threads_read_clocks(sampler, thread, thread->ledger.activity == LEDGER_ASLEEP, &clocks))
        return false;
    int status = sleeper_locate(sampler, thread, &sleeper);
    thread->poll.at_ns = spell.to_ns = os_now_ns();
    spell.blocked = status == 0;
    spell.spent = (struct thread_clocks){excess(clocks.cpu_ns, before->cpu_ns),
                                         excess(clocks.wait_ns, before->wait_ns),
                                         excess(clocks.arrivals, before->arrivals)};
    thread->poll.clocks = clocks;
    sampler->quality.switches += spell.spent.arrivals;
    if (spell.spent.cpu_ns || thread->ledger.activity != LEDGER_ASLEEP) {
        account(sampler, thread, &spell);
        threads_mark_busy(sampler, thread);
    }
    ledger_settle(sampler, thread, thread->ledger.cursor_ns, false);
    if (spell.blocked && !thread->ledger.sleep.tried)
        read_stack(sampler, thread, &sleeper);
    if (sampler->target.engine == WIRE_ENGINE_TIMER && status != -ESRCH)
        timer_watch(sampler, thread, clocks.cpu_ns);
    if (sampler->target.engine == WIRE_ENGINE_POLL && spell.spent.cpu_ns)
        processes_scan_children(sampler, thread);
    return status != -ESRCH;
}

/* With no later look to come, a wait for a CPU that is not over has to be counted as it stands. */
static void close_account(struct sampler *sampler, struct thread *thread)
{
    if (thread->ledger.activity == LEDGER_ASLEEP)
        return;
    uint64_t rest_ns = excess(thread->poll.at_ns, thread->ledger.cursor_ns);
    spend(sampler, thread, rest_ns > 2 * sampler->tick_ns ? LEDGER_PREEMPTED : LEDGER_RUNNING,
          rest_ns);
}

static void take_farewell(struct sampler *sampler, const struct farewell *farewell)
{
    struct process *process = sampler->processes;
    struct thread *thread = threads_find(sampler, farewell->tid);

    /* A forked child finds those that its parent had not taken. */
    if (farewell->time_ns < process->start_ns)
        return;
    if (!thread)
        thread = threads_add(sampler, process, farewell->tid, farewell->name,
                             most(farewell->born_ns, process->start_ns), LEDGER_PREEMPTED);
    if (!thread)
        return;
    struct spell spell = {.from_ns = thread->poll.at_ns,
                          .to_ns = farewell->time_ns,
                          .spent.cpu_ns = excess(farewell->cpu_ns, thread->poll.clocks.cpu_ns)};
    threads_rename(sampler, thread, farewell->name, farewell->time_ns);
    if (spell.to_ns > spell.from_ns) {
        account(sampler, thread, &spell);
        thread->poll.arrivals = farewell->sleeps > 0;
        account_rest(sampler, thread, spell.to_ns);
        thread->poll.at_ns = spell.to_ns;
    }
    thread->poll.said_farewell = true;
    thread->poll.due_ns = 0;
}

static void take_farewells(struct sampler *sampler)
{
    struct farewell farewell;
    while (sampler->target.engine == WIRE_ENGINE_TIMER && farewells_take(&farewell))
        take_farewell(sampler, &farewell);
}

static uint64_t next_look_ns(const struct sampler *sampler, const struct thread *thread,
                             uint64_t now_ns)
{
    const struct ledger *ledger = &thread->ledger;
    uint64_t period_ns = most(sampler->rules.interval_ns, OS_MS);
    /* Only a look can tell that such a thread has blocked the timer's signal. */
    bool unguarded = sampler->target.engine == WIRE_ENGINE_TIMER && !timer_signal_is_guarded();

    if (thread->skipped)
        period_ns = SLEEPER_PERIOD_MAX_NS;
    else if (ledger->activity == LEDGER_ASLEEP)
        period_ns =
            most(period_ns, least(excess(now_ns, ledger->sleep.start_ns) / SLEEPER_PERIOD_SHARE,
                                  SLEEPER_PERIOD_MAX_NS));
    else if (now_ns >= sampler->alert_until_ns && !unguarded)
        period_ns = most(period_ns, STEP_MAX_NS);
    /* Rounded, so that threads fall due together. */
    uint64_t grain_ns = 1ull << (63 - __builtin_clzll(period_ns));
    return now_ns - now_ns % grain_ns + grain_ns;
}

static void poll_thread(struct sampler *sampler, struct thread *thread, uint64_t now_ns, bool last)
{
    if (thread->poll.said_farewell) {
        /* Forgotten any sooner, it would be found again as a new thread. */
        thread->poll.due_ns = now_ns + OS_MS;
        if (last || !os_clock_ns(threads_cpu_clock(thread->tid)))
            threads_end(sampler, thread, thread->poll.at_ns);
        return;
    }
    if (!sampler->perf && (last || now_ns >= thread->poll.name_due_ns))
        check_name(sampler, thread, now_ns);
    if (has_slept_on(sampler, thread)) {
        thread->poll.at_ns = now_ns;
    } else if (!look(sampler, thread)) {
        take_farewells(sampler);
        /* With perf events, the exit record is on its way, and has the right time. */
        if (!sampler->perf || sampler->has_lost) {
            close_account(sampler, thread);
            threads_end(sampler, thread, thread->poll.at_ns);
        }
        return;
    }
    if (last)
        close_account(sampler, thread);
    thread->poll.due_ns = next_look_ns(sampler, thread, now_ns);
}

uint64_t poll_threads(struct sampler *sampler, bool publish, bool last)
{
    uint64_t now_ns = os_now_ns(), due_ns = UINT64_MAX;
    /* With another signal, every timer has to be made again. */
    bool rearms = sampler->timer_epoch != timer_signal_epoch();

    sampler->timer_epoch = timer_signal_epoch();
    take_farewells(sampler);
    for (struct process *process = sampler->processes; process; process = process->next) {
        for (struct thread *thread = process->threads, *next; thread; thread = next) {
            next = thread->next;
            if (last || rearms || now_ns >= thread->poll.due_ns)
                poll_thread(sampler, thread, now_ns, last);
        }
        for (struct thread *thread = process->threads; thread; thread = thread->next)
            due_ns = least(due_ns, thread->poll.due_ns);
    }
    for (struct thread *thread = sampler->busy, *next; thread; thread = next) {
        next = thread->next_busy;
        if (thread->skipped || !ledger_settle(sampler, thread, thread->poll.at_ns, publish))
            threads_mark_quiet(thread);
    }
    return due_ns;
}
