/* Decides when to look at each thread, and reads its clocks and, if it sleeps, its stack. */
#include "client/states/polling/polling.h"

#include <errno.h>

#include "client/states/polling/account.h"
#include "client/tasks/sleepers.h"
#include "client/tasks/thread_files.h"
#include "client/tasks/threads.h"
#include "client/waits/waits.h"

/* A sleeper is looked at less often the longer it has slept, down to this. */
#define SLEEPER_PERIOD_MAX_NS (200 * OS_MS)
/* A parent that has lost a child is likely to wake and start the next. */
#define AFTER_CHILD_NS (20 * OS_MS)

enum {
    SLEEPER_PERIOD_SHARE = 8, /* of its sleep so far */
    PARENT_THREADS_MAX = 16,
};

struct polled {
    struct account account;
    uint64_t due_ns, arrivals;
    bool is_paused;
};

static struct polled *polled_of(const struct thread *thread)
{
    return thread->states_data;
}

static void begin(struct tasks *tasks, struct thread *thread, bool is_newborn)
{
    struct polled *polled = polled_of(thread);

    *polled =
        (struct polled){.account = {.ledger = thread->ledger,
                                    .stale_ns = tasks->stale_ns,
                                    .at_ns = is_newborn ? thread->start_ns
                                                        : most(thread->start_ns, tasks->step_ns)}};
    if (!tasks->has_schedstat)
        polled->account.stale_ns += os_clock_ticks_ns(2);
    if (!is_newborn)
        thread_files_read_clocks(tasks, thread, true, &polled->account.clocks);
    polled->arrivals = polled->account.clocks.arrivals;
    if (ledger_activity(thread->ledger) == LEDGER_RUNNABLE)
        ledger_switch(thread->ledger, thread->start_ns, LEDGER_RUNNING);
}

static bool has_not_run(struct tasks *tasks, struct thread *thread)
{
    const struct os_task_clocks *before = &polled_of(thread)->account.clocks;
    struct os_task_clocks clocks;

    if (tasks->target.inside)
        return os_clock_ns(os_thread_clock(thread->tid)) == before->cpu_ns;
    return thread_files_read_clocks(tasks, thread, true, &clocks) &&
           clocks.cpu_ns == before->cpu_ns && clocks.arrivals == before->arrivals;
}

/* The stack belongs to this sleep only if the thread has not run since its clocks were read. */
static void read_stack(struct tasks *tasks, struct thread *thread, const struct wire_stack *place,
                       uint64_t since_look_ns)
{
    struct ledger_stack copy, *stack = sleepers_copy(tasks, thread, place, &copy);

    if (stack && !has_not_run(tasks, thread))
        return;
    copy.is_certain = true;
    copy.since_look_ns = since_look_ns;
    ledger_give_stack(thread->ledger, stack);
    waits_begin(tasks, thread, place);
}

/* Brings the thread's ledger up to date. False if the thread has ended. */
static bool look(struct tasks *tasks, struct thread *thread)
{
    struct account *account = &polled_of(thread)->account;
    bool was_asleep = ledger_activity(thread->ledger) == LEDGER_ASLEEP;
    struct os_task_clocks clocks;
    struct wire_stack place;

    /* Read exactly each time, a thread's turns would never reach a tick, where timers fire. */
    if (!thread_files_read_clocks(tasks, thread, was_asleep, &clocks))
        return false;
    int status = sleepers_locate(tasks, thread, &place);
    tasks->stream.quality.switches += excess(clocks.arrivals, polled_of(thread)->arrivals);
    polled_of(thread)->arrivals = clocks.arrivals;
    if (thread->skipped)
        return status != -ESRCH;
    /* One that has ended did so at some time since the last look, and no later than it could. */
    uint64_t busy_ns =
        excess(clocks.cpu_ns + clocks.wait_ns, account->clocks.cpu_ns + account->clocks.wait_ns);
    uint64_t now_ns = os_now_ns();
    if (status == -ESRCH && !was_asleep)
        now_ns = least(now_ns, most(ledger_cursor_ns(thread->ledger) + busy_ns, account->at_ns));
    uint64_t since_look_ns = excess(now_ns, account->at_ns);
    if (account_reading(account, now_ns, &clocks, status == 0))
        threads_mark_busy(tasks, thread);
    ledger_settle(thread->ledger, ledger_cursor_ns(thread->ledger), false);
    if (status == 0 && ledger_wants_stack(thread->ledger))
        read_stack(tasks, thread, &place, since_look_ns);
    return status != -ESRCH;
}

static uint64_t next_look_ns(const struct tasks *tasks, const struct thread *thread,
                             uint64_t now_ns)
{
    uint64_t period_ns = most(tasks->plan.rules.interval_ns, OS_MS);
    uint64_t slept_ns = excess(now_ns, ledger_sleep_start_ns(thread->ledger));

    if (thread->skipped)
        period_ns = SLEEPER_PERIOD_MAX_NS;
    else if (ledger_activity(thread->ledger) == LEDGER_ASLEEP)
        period_ns = most(period_ns, least(slept_ns / SLEEPER_PERIOD_SHARE, SLEEPER_PERIOD_MAX_NS));
    else if (now_ns >= tasks->ledgers.alert_until_ns)
        period_ns = most(period_ns, TASKS_STEP_MAX_NS);
    /* Rounded, so that threads fall due together. */
    uint64_t grain_ns = 1ull << (63 - __builtin_clzll(period_ns));
    return now_ns - now_ns % grain_ns + grain_ns;
}

/* Returns when it is next due. */
static uint64_t poll_thread(struct tasks *tasks, struct thread *thread, uint64_t now_ns, bool last)
{
    struct polled *polled = polled_of(thread);
    bool sleeps_on = ledger_activity(thread->ledger) == LEDGER_ASLEEP &&
                     !ledger_wants_stack(thread->ledger) && has_not_run(tasks, thread);

    if (sleeps_on) {
        polled->account.at_ns = now_ns;
    } else if (thread->gone_ns || !look(tasks, thread)) {
        if (!threads_is_lost(tasks, thread, now_ns) && !last)
            return polled->due_ns = now_ns + OS_MS;
        account_close(&polled->account);
        threads_end(tasks, thread, polled->account.at_ns);
        return UINT64_MAX;
    }
    if (last)
        account_close(&polled->account);
    return polled->due_ns = next_look_ns(tasks, thread, now_ns);
}

static uint64_t tend(struct tasks *tasks, uint64_t now_ns, enum step_kind kind)
{
    uint64_t due_ns = UINT64_MAX;

    for (struct process *process = tasks->processes; process; process = process->next) {
        bool may_wake = now_ns < process->child_ended_ns + AFTER_CHILD_NS &&
                        process->thread_count <= PARENT_THREADS_MAX;
        for (struct thread *thread = process->threads, *next; thread; thread = next) {
            const struct polled *polled = polled_of(thread);
            bool is_due = kind == STEP_LAST || may_wake || now_ns >= polled->due_ns;
            next = thread->next;
            due_ns = least(due_ns, is_due && !polled->is_paused
                                       ? poll_thread(tasks, thread, now_ns, kind == STEP_LAST)
                                       : polled->due_ns);
        }
        if (may_wake)
            due_ns = least(due_ns, now_ns + OS_MS);
    }
    for (struct thread *thread = tasks->busy, *next; thread; thread = next) {
        next = thread->next_busy;
        if (thread->skipped ||
            !ledger_settle(thread->ledger, polled_of(thread)->account.at_ns, kind == STEP_PUBLISH))
            threads_mark_quiet(thread);
    }
    return due_ns;
}

static uint64_t known_until_ns(const struct thread *thread, uint64_t now_ns)
{
    (void)now_ns;
    return polled_of(thread)->account.at_ns;
}

static void was_sampled(struct thread *thread, uint64_t time_ns, uint32_t timer)
{
    (void)time_ns;
    (void)timer;
    if (ledger_activity(thread->ledger) == LEDGER_ASLEEP)
        polled_of(thread)->due_ns = 0;
}

static void was_paused(struct thread *thread, bool is_over)
{
    polled_of(thread)->is_paused = !is_over;
    polled_of(thread)->account.pauses += is_over;
}

static void has_reported(struct tasks *tasks, struct thread *thread,
                         const struct thread_report *report)
{
    struct polled *polled = polled_of(thread);

    polled->due_ns = 0;
    if (thread->skipped)
        return;
    account_report(&polled->account, report->time_ns, report->cpu_ns, report->has_slept);
    threads_mark_busy(tasks, thread);
}

const struct state_source polling_source = {
    .thread_bytes = sizeof(struct polled),
    .begin = begin,
    .tend = tend,
    .known_until_ns = known_until_ns,
    .was_sampled = was_sampled,
    .was_paused = was_paused,
    .has_reported = has_reported,
};
