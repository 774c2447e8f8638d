/* The perf engine: sizes its rings, and changes its events to suit the target. */
#include "client/engines/perf/perf.h"

#include <errno.h>
#include <sys/resource.h>

#include "client/engines/perf/access.h"
#include "client/engines/perf/gaps.h"
#include "client/engines/perf/watching.h"
#include "client/states/polling/polling.h"
#include "client/states/switches/switches.h"
#include "client/tasks/scan.h"
#include "client/tasks/threads.h"

/* The exit record of a thread whose files have gone comes well within this, unless it was lost. */
#define EXIT_RECORD_NS (200 * OS_MS)
/* A timer that is due after the next tick is stopped and started without a word to the hardware. */
#define SLOWED_PERIOD_NS (23 * OS_MS + OS_MS / 3)

enum {
    RING_BYTES_INSIDE = 2 << 20,
    RING_BYTES_OUTSIDE = 4 << 20,
    RING_WANTED_MS = 100,
    SPACE_OVER_RING = 64,
    /* A smaller copy repays the risk of a cut stack at this rate, if new events open quickly. */
    SHRINK_RATE_HZ = 2000,
    SHRINK_EVENTS_MAX = 256,
};

static uint64_t bytes_a_second(const struct perf_sampling *sampling)
{
    return OS_SECOND / sampling->period_ns * (sampling->stack_bytes + PERF_RECORD_OVERHEAD);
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

static void make_plan(struct tasks *tasks)
{
    const struct perf *perf = tasks->engine_data;
    struct sampling_plan plan = {
        .states = tasks->settings.no_switches ? &polling_source : &switches_source,
        .other_states = &polling_source,
        .rules = perf_rules(tasks),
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
        .are_shared = tasks->target.before_exec && !tasks->settings.no_switches,
    };
    if (status == 0 && (status = open_rings(tasks)) == 0) {
        make_plan(tasks);
        if (tasks->target.before_exec)
            perf_watch(tasks, tasks->target.pid);
        else if (scan_add_target(tasks, message) == 0)
            perf_watch_all(tasks);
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

static void grow_copy(struct tasks *tasks, uint32_t stack_bytes)
{
    struct perf *perf = tasks->engine_data;
    struct perf_sampling sampling = perf->events.sampling;
    /* A ring must still hold a few milliseconds of samples. */
    uint64_t affordable = perf->rings.ring_bytes / most(tasks->settings.rate_hz / 200, 8);

    sampling.stack_bytes = (uint32_t)least(stack_bytes, affordable) / 8 * 8;
    if (sampling.stack_bytes <= tasks->stream.quality.stack_bytes || perf->failure)
        return;
    if (perf_replace_events(tasks, sampling))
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
        if (perf->records.is_slowed)
            perf_gaps_divide(thread);
        if (perf->records.is_slowed || !perf_gaps_check(thread) || perf->warned_of_gaps)
            continue;
        perf->warned_of_gaps = true;
        stream_warn(&tasks->stream,
                    "this machine's timers miss samples, so some CPU time is [not sampled] and a "
                    "little of it reads as [kernel]; lower --rate, or use --engine timer");
    }
}

static uint64_t wanted_period_ns(struct tasks *tasks)
{
    struct perf *perf = tasks->engine_data;
    uint64_t period_ns = perf_pace_period_ns(&perf->pace, tasks);

    return perf->records.is_slowed ? most(period_ns, SLOWED_PERIOD_NS) : period_ns;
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

    sampling.period_ns = wanted_period_ns(tasks);
    sampling.stack_bytes = choose_copy(tasks);
    if (!perf->failure && (sampling.period_ns != perf->events.sampling.period_ns ||
                           sampling.stack_bytes != perf->events.sampling.stack_bytes))
        perf_replace_events(tasks, sampling);
}

static void warn_of_switches(struct tasks *tasks)
{
    struct perf *perf = tasks->engine_data;

    if (perf->warned_of_switches)
        return;
    perf->warned_of_switches = true;
    if (perf->events.sampling.with_switches)
        stream_warn(&tasks->stream, "the target switches context so often that recording each "
                                    "switch slows it; try --no-switches");
    else
        stream_warn(&tasks->stream,
                    "the target switches context so often that profd backed off while it did: "
                    "markers are coarse, %skernel time has no callers; --engine timer finds "
                    "those cheaply, and --switches keeps it all at any price",
                    perf->records.is_slowed ? "samples are few, and " : "and ");
}

/* A trap, like any event that is not inherited, ends the sharing of timers for good. */
static void follow_backoff(struct tasks *tasks)
{
    struct perf *perf = tasks->engine_data;
    struct perf_sampling sampling = perf->events.sampling;
    bool is_on = perf->backoff.is_on;

    perf->records.is_slowed =
        is_on && (!sampling.are_shared || perf->callers.has_begun || !perf->backoff.is_by_handoffs);
    sampling.with_switches = !is_on;
    sampling.period_ns = wanted_period_ns(tasks);
    if (sampling.are_shared && !perf->records.is_slowed)
        perf_events_follow_switches(&perf->events, !is_on);
    else if (perf->failure || !perf_replace_events(tasks, sampling))
        perf->records.is_slowed = perf->events.sampling.period_ns >= SLOWED_PERIOD_NS;
    is_on = !perf->events.sampling.with_switches;
    if (is_on)
        callers_release_all(&perf->callers, tasks);
    threads_change_states(tasks, is_on ? &polling_source : &switches_source);
    tasks->ledgers.rules = tasks->plan.rules = perf_rules(tasks);
}

static void heed_switches(struct tasks *tasks, uint64_t now_ns)
{
    struct perf *perf = tasks->engine_data;
    struct backoff_reading reading = {now_ns, tasks->ledgers.cpu_ns, tasks->stream.quality.switches,
                                      perf->records.handoffs};

    if (tasks->settings.no_switches || !backoff_judge(&perf->backoff, reading))
        return;
    if (!tasks->settings.keeps_switches)
        follow_backoff(tasks);
    warn_of_switches(tasks);
}

static uint64_t collect(struct tasks *tasks, uint64_t now_ns, enum step_kind kind)
{
    struct perf *perf = tasks->engine_data;

    perf_drain(tasks, now_ns);
    /* --no-switches asks for the least cost to a switch, and a trap would raise it. */
    bool sets_traps = !perf->records.with_kernel && perf->events.sampling.with_switches;
    uint64_t due_ns = sets_traps ? callers_tend(&perf->callers, tasks, now_ns) : UINT64_MAX;
    if (kind != STEP_LAST)
        heed_switches(tasks, now_ns);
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
    .before_thread = perf_before_thread,
    .forget_thread = forget_thread,
    .forget_program = forget_program,
};
