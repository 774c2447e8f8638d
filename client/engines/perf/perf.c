/* The perf engine: sizes its rings, watches every thread, and replaces its events when it must. */
#include "client/engines/perf/perf.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#include "client/engines/perf/access.h"
#include "client/engines/perf/events.h"
#include "client/engines/perf/gaps.h"
#include "client/engines/perf/pace.h"
#include "client/engines/perf/records.h"
#include "client/states/polling/polling.h"
#include "client/states/switches/switches.h"
#include "client/tasks/scan.h"
#include "client/tasks/threads.h"

/* The exit record of a thread whose files have gone comes well within this, unless it was lost. */
#define EXIT_RECORD_NS (200 * OS_MS)

enum {
    RING_BYTES_INSIDE = 2 << 20,
    RING_BYTES_OUTSIDE = 4 << 20,
    RING_WANTED_MS = 100,
    SPACE_OVER_RING = 64,
    SCANS_MAX = 4,
    RECORD_OVERHEAD = 256,
    /* A smaller copy repays the risk of a cut stack at this rate, if new events are quick to open.
     */
    SHRINK_RATE_HZ = 2000,
    SHRINK_EVENTS_MAX = 256,
};

struct perf {
    struct perf_records records;
    struct perf_events events;
    struct perf_pace pace;
    struct callers callers;
    int failure; /* the first reason why a living thread could not be watched */
    uint64_t replacing_since_ns, drained_ns;
    bool warned_of_gaps;
    struct perf_rings rings;
};

static uint64_t bytes_a_second(const struct perf_sampling *sampling)
{
    return OS_SECOND / sampling->period_ns * (sampling->stack_bytes + RECORD_OVERHEAD);
}

static void watch(struct tasks *tasks, pid_t tid)
{
    struct perf *perf = tasks->engine_data;
    int status = perf->failure ? 0 : perf_events_watch(&perf->events, &perf->rings, tid);

    /* A thread may have ended, and a child may have become another user. */
    if (status < 0 && status != -ESRCH &&
        (status != -EACCES || sampler_target_names(&tasks->target, tid)))
        perf->failure = status;
}

/* Events come first: whatever the thread does after it has been looked at is then on record. */
static void before_thread(struct tasks *tasks, pid_t tid)
{
    if (!tasks->started)
        watch(tasks, tid);
}

/* Threads born meanwhile may inherit events and get their own too: their samples say which. */
static void watch_all(struct tasks *tasks)
{
    const struct perf *perf = tasks->engine_data;
    size_t found = 1;

    for (int pass = 0; pass < SCANS_MAX && found && !perf->failure; pass++) {
        found = 0;
        for (struct process *process = tasks->processes; process; process = process->next)
            found += scan_threads(tasks, process);
    }
}

static int open_rings(struct tasks *tasks)
{
    struct perf *perf = tasks->engine_data;
    uint64_t needed = bytes_a_second(&perf->events.sampling) * RING_WANTED_MS / 1000;
    size_t wanted = tasks->target.inside ? RING_BYTES_INSIDE : RING_BYTES_OUTSIDE;

    /* Switch records and larger stacks need room too, whatever the rate. */
    while (wanted / 2 >= most(needed, RING_BYTES_INSIDE / 2))
        wanted /= 2;
    /* A host with little address space needs it for itself. */
    struct rlimit space;
    if (tasks->target.inside && getrlimit(RLIMIT_AS, &space) == 0)
        while (wanted > most(space.rlim_cur / SPACE_OVER_RING, RING_BYTES_INSIDE / 4))
            wanted /= 2;
    /* The rings would take all the locked memory that there is, and traps need a little. */
    struct trap reserve;
    struct rlimit locked;
    bool has_reserve = !perf->records.with_kernel && getrlimit(RLIMIT_MEMLOCK, &locked) == 0 &&
                       locked.rlim_cur >= 4ul * CALLERS_RESERVE_BYTES &&
                       trap_open(&reserve, 0, CALLERS_RESERVE_BYTES / 2, 1) == 0;
    int status = perf_rings_open(&perf->rings, wanted);
    if (has_reserve)
        trap_close(&reserve);
    /* Each may have what the kernel grants for a CPU, unless another recording has taken it. */
    if (status == 0 && perf->rings.ring_bytes < RING_BYTES_INSIDE / 4)
        stream_warn(&tasks->stream,
                    "locked memory allowed perf rings of only %zu KiB, so samples may be lost and "
                    "deep stacks cut; raise `ulimit -l`, or end your other recordings",
                    perf->rings.ring_bytes >> 10);
    return status < 0 ? status : perf_events_begin(&perf->events, &perf->rings);
}

static struct ledger_rules rules_of(const struct tasks *tasks)
{
    const struct perf *perf = tasks->engine_data;
    uint64_t period_ns = perf->events.sampling.period_ns;
    struct ledger_rules rules = tasks_lagging_rules(tasks, 2 * OS_MS);

    if (!tasks->settings.no_switches) {
        rules.gap_ns = period_ns + rules.interval_ns / 4;
        rules.lead_ns = rules.interval_ns / 2;
        rules.timers = (uint32_t)perf->rings.count;
    }
    rules.period_ns = period_ns;
    rules.gaps_are_kernel = !perf->records.with_kernel;
    return rules;
}

static void make_plan(struct tasks *tasks)
{
    const struct perf *perf = tasks->engine_data;
    struct sampling_plan plan = {
        .states = tasks->settings.no_switches ? &polling_source : &switches_source,
        .rules = rules_of(tasks),
        .thread_bytes = sizeof(struct perf_thread) + perf->rings.count * sizeof(uint32_t),
        .process_bytes = sizeof(struct callers_process),
        .exit_news_ns = EXIT_RECORD_NS,
    };

    tasks_follow(tasks, &plan);
}

static int open_engine(struct tasks *tasks, char message[SAMPLER_MESSAGE_SIZE])
{
    struct perf *perf = tasks->engine_data;
    bool with_kernel = perf_access_probe(0, true) == 0;
    int status = with_kernel ? 0 : perf_access_probe(0, false);

    perf->records =
        (struct perf_records){.tasks = tasks, .rings = &perf->rings, .with_kernel = with_kernel};
    perf->events.sampling = (struct perf_sampling){
        .period_ns = perf_pace_period_ns(&perf->pace, tasks),
        .stack_bytes = tasks->stream.quality.stack_bytes,
        .with_kernel = with_kernel,
        .with_switches = !tasks->settings.no_switches,
        /* A forked child of our own host has no rings, and starts a sampler of its own. */
        .threads_only = tasks->target.inside,
        .from_exec = tasks->target.before_exec,
    };
    if (status == 0 && (status = open_rings(tasks)) == 0) {
        make_plan(tasks);
        if (tasks->target.before_exec)
            watch(tasks, tasks->target.pid);
        else if (scan_add_target(tasks, message) == 0)
            watch_all(tasks);
        else
            return -ESRCH;
        status = perf->failure;
    }
    perf->events.sampling.from_exec = false;
    tasks_share_descriptors(tasks, perf->events.count + perf->rings.count);
    if (status < 0)
        perf_access_explain(status, message);
    return status;
}

static void close_engine(struct tasks *tasks)
{
    struct perf *perf = tasks->engine_data;

    callers_end(&perf->callers);
    perf_events_end(&perf->events);
    perf_rings_close(&perf->rings);
}

static void drain(struct tasks *tasks, uint64_t now_ns)
{
    struct perf *perf = tasks->engine_data;
    bool was_full =
        perf_rings_look(&perf->rings) < perf->events.sampling.stack_bytes + 2u * RECORD_OVERHEAD;

    tasks->ledgers.samples_were_lost =
        was_full || perf->drained_ns < perf->records.throttled_until_ns;
    perf->drained_ns = now_ns;
    perf_rings_drain(&perf->rings, now_ns, perf_records_handle, &perf->records);
}

static void watch_again(void *tasks, pid_t tid)
{
    if (!tasks_is_own(tasks, tid))
        watch(tasks, tid);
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

/* Gives every thread new events, and then closes the old. False if the old had to stay. */
static bool replace_events(struct tasks *tasks, struct perf_sampling sampling)
{
    struct perf *perf = tasks->engine_data;
    struct perf_sampling old = perf->events.sampling;
    size_t old_count = perf->events.count;

    perf->events.sampling = sampling;
    perf->replacing_since_ns = os_now_ns();
    each_listed_thread(tasks, watch_again);
    /* Whatever was born of a thread that had only the old events is on record by now. */
    drain(tasks, os_now_ns());
    each_listed_thread(tasks, watch_if_new);
    if (perf->failure) {
        perf_events_close(&perf->events, old_count, perf->events.count);
        perf->events.sampling = old;
    } else {
        perf_events_close(&perf->events, 0, old_count);
    }
    drain(tasks, os_now_ns());
    for (struct process *process = tasks->processes; process; process = process->next) {
        for (struct thread *thread = process->threads; thread; thread = thread->next) {
            memset(((struct perf_thread *)thread->engine_data)->event_ids, 0,
                   perf->rings.count * sizeof(uint32_t));
            if (!perf->failure && !tasks->settings.no_switches)
                ledger_restart_timers(thread->ledger);
        }
    }
    tasks->ledgers.rules = tasks->plan.rules = rules_of(tasks);
    return !perf->failure;
}

static void grow_copy(struct tasks *tasks, uint32_t stack_bytes)
{
    struct perf *perf = tasks->engine_data;
    struct perf_sampling sampling = perf->events.sampling;
    /* A ring must still hold a few milliseconds of samples. */
    uint64_t affordable = perf->rings.ring_bytes / most(tasks->settings.rate_hz / 200, 8);

    sampling.stack_bytes = (uint32_t)least(stack_bytes, affordable) / 8 * 8;
    if (sampling.stack_bytes <= tasks->stream.quality.stack_bytes || perf->failure)
        return;
    if (replace_events(tasks, sampling))
        tasks->stream.quality.stack_bytes = sampling.stack_bytes;
    else
        stream_put_note(&tasks->stream, 0,
                        "The stack copy could not grow, for lack of descriptors. Raise `ulimit "
                        "-n`, or start with a larger --stack-size.");
}

static void check_gaps(struct tasks *tasks)
{
    struct perf *perf = tasks->engine_data;

    for (struct thread *thread = tasks->busy; thread; thread = thread->next_busy) {
        if (!perf_gaps_check(thread) || perf->warned_of_gaps)
            continue;
        perf->warned_of_gaps = true;
        stream_warn(&tasks->stream,
                    "this machine's timers miss samples, so some CPU time is [not sampled] and a "
                    "little of it reads as [kernel]; lower --rate, or use --engine timer");
    }
}

/* quality.stack_bytes stays the full size, so the daemon takes no cut here for a lack of that. */
static uint32_t choose_copy(struct tasks *tasks)
{
    struct perf *perf = tasks->engine_data;
    uint32_t full_bytes = tasks->stream.quality.stack_bytes;

    if (tasks->settings.rate_hz < SHRINK_RATE_HZ ||
        tasks->settings.stack_bytes != SAMPLER_STACK_DEFAULT ||
        perf->events.count > least(SHRINK_EVENTS_MAX, perf->events.capacity / 4))
        return full_bytes;
    return perf_copy_size_choose(&perf->records.copy_size, perf->events.sampling.stack_bytes,
                                 full_bytes);
}

static void tune_events(struct tasks *tasks)
{
    struct perf *perf = tasks->engine_data;
    struct perf_sampling sampling = perf->events.sampling;

    sampling.period_ns = perf_pace_period_ns(&perf->pace, tasks);
    sampling.stack_bytes = choose_copy(tasks);
    if (!perf->failure && (sampling.period_ns != perf->events.sampling.period_ns ||
                           sampling.stack_bytes != perf->events.sampling.stack_bytes))
        replace_events(tasks, sampling);
}

static uint64_t collect(struct tasks *tasks, uint64_t now_ns, enum step_kind kind)
{
    struct perf *perf = tasks->engine_data;

    drain(tasks, now_ns);
    uint64_t due_ns =
        perf->records.with_kernel ? UINT64_MAX : callers_tend(&perf->callers, tasks, now_ns);
    if (kind == STEP_PUBLISH)
        check_gaps(tasks);
    if (kind != STEP_LAST)
        tune_events(tasks);
    /* A fifth of the time for which the rings could be left alone. */
    return least(due_ns, now_ns + perf->rings.ring_bytes * OS_SECOND /
                                      bytes_a_second(&perf->events.sampling) / 5);
}

static void forget_thread(struct tasks *tasks, struct thread *thread)
{
    callers_forget_thread(&((struct perf *)tasks->engine_data)->callers, tasks, thread);
}

static void forget_program(struct tasks *tasks, struct process *process)
{
    callers_forget_program(&((struct perf *)tasks->engine_data)->callers, tasks, process);
}

const struct engine perf_engine = {
    .data_bytes = sizeof(struct perf),
    .open = open_engine,
    .close = close_engine,
    .collect = collect,
    .grow_copy = grow_copy,
    .before_thread = before_thread,
    .forget_thread = forget_thread,
    .forget_program = forget_program,
};
