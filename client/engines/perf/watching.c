/* Opens events on threads that inherit none, and replaces them all when they must change. */
#include "client/engines/perf/watching.h"

#include <errno.h>
#include <string.h>

#include "client/tasks/scan.h"
#include "client/tasks/threads.h"

enum {
    SCANS_MAX = 4
};

void perf_watch(struct tasks *tasks, pid_t tid)
{
    struct perf *perf = tasks->engine_data;
    int status = perf->failure ? 0 : perf_events_watch(&perf->events, &perf->rings, tid);

    /* A thread may have ended, and a child may have become another user. */
    if (status < 0 && status != -ESRCH &&
        (status != -EACCES || sampler_target_names(&tasks->target, tid)))
        perf->failure = status;
}

/* Events come first: whatever the thread does after it has been looked at is then on record. */
void perf_before_thread(struct tasks *tasks, pid_t tid)
{
    if (!tasks->started)
        perf_watch(tasks, tid);
}

/* Threads born meanwhile may inherit events and get their own too: their samples say which. */
void perf_watch_all(struct tasks *tasks)
{
    const struct perf *perf = tasks->engine_data;
    size_t found = 1;

    for (int pass = 0; pass < SCANS_MAX && found && !perf->failure; pass++) {
        found = 0;
        for (struct process *process = tasks->processes; process; process = process->next)
            found += scan_threads(tasks, process);
    }
}

struct ledger_rules perf_rules(const struct tasks *tasks)
{
    const struct perf *perf = tasks->engine_data;
    uint64_t period_ns = perf->events.sampling.period_ns;
    struct ledger_rules rules = tasks_lagging_rules(
        tasks, 2 * (OS_MS + excess(period_ns, sampler_interval_ns(&tasks->settings))));

    if (perf->events.sampling.with_switches) {
        rules.gap_ns = period_ns + rules.interval_ns / 4;
        rules.lead_ns = rules.interval_ns / 2;
    }
    rules.timers = tasks->settings.no_switches ? 1 : (uint32_t)perf->rings.count;
    rules.period_ns = period_ns;
    rules.gaps_are_kernel = !perf->records.with_kernel;
    return rules;
}

void perf_drain(struct tasks *tasks, uint64_t now_ns)
{
    struct perf *perf = tasks->engine_data;
    bool was_full = perf_rings_look(&perf->rings) <
                    perf->events.sampling.stack_bytes + 2u * PERF_RECORD_OVERHEAD;

    tasks->ledgers.samples_were_lost =
        was_full || perf->drained_ns < perf->records.throttled_until_ns;
    perf->drained_ns = now_ns;
    perf_rings_drain(&perf->rings, now_ns, perf_records_handle, &perf->records);
}

static void watch_again(void *tasks, pid_t tid)
{
    if (!tasks_is_own(tasks, tid))
        perf_watch(tasks, tid);
}

static void watch_if_new(void *context, pid_t tid)
{
    struct tasks *tasks = context;
    const struct perf *perf = tasks->engine_data;
    const struct thread *thread = threads_find(tasks, tid);

    if (!thread || thread->start_ns >= perf->replacing_since_ns)
        watch_again(tasks, tid);
}

static void each_listed_thread(struct tasks *tasks, void (*visit)(void *tasks, pid_t tid))
{
    for (const struct process *process = tasks->processes; process; process = process->next) {
        int fd = os_open("/proc/%d/task", process->pid);
        if (fd >= 0)
            os_each_number(fd, visit, tasks);
        os_close(&fd);
    }
}

bool perf_replace_events(struct tasks *tasks, struct perf_sampling sampling)
{
    struct perf *perf = tasks->engine_data;
    struct perf_sampling old = perf->events.sampling;
    size_t old_count = perf->events.count;

    perf->events.sampling = sampling;
    perf->events.sampling.are_shared = false;
    perf->replacing_since_ns = os_now_ns();
    each_listed_thread(tasks, watch_again);
    /* Whatever was born of a thread that had only the old events is on record by now. */
    perf_drain(tasks, os_now_ns());
    each_listed_thread(tasks, watch_if_new);
    if (perf->failure) {
        perf_events_close(&perf->events, old_count, perf->events.count);
        perf->events.sampling = old;
    } else {
        perf_events_close(&perf->events, 0, old_count);
    }
    perf_drain(tasks, os_now_ns());
    for (struct process *process = tasks->processes; process; process = process->next) {
        for (struct thread *thread = process->threads; thread; thread = thread->next) {
            memset(((struct perf_thread *)thread->engine_data)->event_ids, 0,
                   perf->rings.count * sizeof(uint32_t));
            if (!perf->failure && old.with_switches)
                ledger_restart_timers(thread->ledger);
        }
    }
    tasks->ledgers.rules = tasks->plan.rules = perf_rules(tasks);
    return !perf->failure;
}
