/* Completes what switch records say of a thread, with its clocks and its stack when it sleeps. */
#include "client/states/switches/switches.h"

#include "client/tasks/sleepers.h"
#include "client/tasks/thread_files.h"
#include "client/tasks/threads.h"
#include "client/waits/waits.h"

/* For a run that goes on and on. With cold caches a reading costs tens of microseconds. */
#define CLOCKS_EVERY_NS (45 * OS_MS)
/* Reading a thousand sleepers in one step would leave the rings to overflow. */
#define FIRST_LOOKS_NS (5 * OS_MS)

struct tending {
    uint64_t clocks_due_ns;
    bool awaits_first_look;
};

static void begin(struct tasks *tasks, struct thread *thread, bool is_newborn)
{
    (void)tasks;
    *(struct tending *)thread->states_data = (struct tending){.awaits_first_look = !is_newborn};
}

/* False if the thread has gone. */
static bool correct(struct tasks *tasks, struct thread *thread)
{
    struct os_task_clocks clocks;
    bool is_stale = !tasks->target.inside && ledger_activity(thread->ledger) == LEDGER_RUNNING;

    if (!thread_files_read_clocks(tasks, thread, true, &clocks))
        return false;
    if (clocks.cpu_ns && (tasks->has_schedstat || tasks->target.inside))
        ledger_correct(thread->ledger, clocks.cpu_ns, clocks.wait_ns,
                       is_stale ? tasks->stale_ns : 0);
    return true;
}

static void read_stack(struct tasks *tasks, struct thread *thread)
{
    struct wire_stack place;
    struct ledger_stack stack;
    bool is_blocked = sleepers_locate(tasks, thread, &place) == 0;
    struct ledger_stack *given = is_blocked ? sleepers_copy(tasks, thread, &place, &stack) : NULL;

    stack.look_ns = tasks->step_ns;
    stack.since_look_ns = tasks->since_step_ns;
    ledger_give_stack(thread->ledger, given);
    if (is_blocked)
        waits_begin(tasks, thread, &place);
}

static void tend_thread(struct tasks *tasks, struct thread *thread, uint64_t now_ns, bool publish)
{
    struct tending *tending = thread->states_data;
    struct ledger *ledger = thread->ledger;
    bool is_gone = thread->gone_ns;

    tending->awaits_first_look = false;
    threads_mark_busy(tasks, thread);
    ledger_advance(ledger, now_ns);
    if (ledger_wants_clocks(ledger, now_ns, publish && now_ns >= tending->clocks_due_ns)) {
        tending->clocks_due_ns = now_ns + CLOCKS_EVERY_NS;
        is_gone = !correct(tasks, thread);
    }
    bool busy = ledger_settle(ledger, now_ns, publish);
    if (ledger_wants_stack(ledger))
        read_stack(tasks, thread);

    if (!is_gone)
        thread->gone_ns = 0;
    if (is_gone && threads_is_lost(tasks, thread, now_ns))
        threads_end(tasks, thread, thread->gone_ns);
    else if (!busy)
        threads_mark_quiet(thread);
}

static uint64_t tend(struct tasks *tasks, uint64_t now_ns, enum step_kind kind)
{
    uint64_t due_ns =
        now_ns < tasks->ledgers.alert_until_ns ? tasks_next_look_ns(tasks, now_ns) : UINT64_MAX;

    for (struct thread *thread = tasks->busy, *next; thread; thread = next) {
        const struct tending *tending = thread->states_data;

        next = thread->next_busy;
        if (thread->skipped)
            threads_mark_quiet(thread);
        else if (tending->awaits_first_look && ledger_wants_stack(thread->ledger) &&
                 os_now_ns() > now_ns + FIRST_LOOKS_NS)
            due_ns = now_ns;
        else
            tend_thread(tasks, thread, now_ns, kind == STEP_PUBLISH);
    }
    return due_ns;
}

static uint64_t known_until_ns(const struct thread *thread, uint64_t now_ns)
{
    (void)thread;
    return now_ns;
}

static void was_sampled(struct thread *thread, uint64_t time_ns, uint32_t timer)
{
    ledger_find_running(thread->ledger, time_ns, timer);
}

const struct state_source switches_source = {
    .thread_bytes = sizeof(struct tending),
    .begin = begin,
    .tend = tend,
    .known_until_ns = known_until_ns,
    .was_sampled = was_sampled,
};
