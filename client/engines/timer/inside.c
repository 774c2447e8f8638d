/* The timer engine in a linked or preloaded client: the guest and its ring are in this process. */
#include <errno.h>
#include <stdio.h>

#include "client/engines/timer/records.h"
#include "client/engines/timer/silence.h"
#include "client/engines/timer/timer.h"
#include "client/guest/lives.h"
#include "client/guest/lock.h"
#include "client/guest/tick_signal.h"
#include "client/guest/ticks.h"
#include "client/os/machine.h"
#include "client/tasks/discovery.h"
#include "client/tasks/thread_files.h"

enum {
    RING_BYTES_MAX = 4 << 20
};

struct timer {
    struct guest_ring *ring;
    size_t ring_bytes;
    int signal_number; /* for which the threads' masks were last checked */
    uint32_t warned;
};

/* Under the wrappers only a raw system call can block the signal, and that shows as a silence. */
static bool mask_may_have_changed(struct tasks *tasks, struct thread *thread)
{
    struct timer_thread *own = thread->engine_data;
    struct os_task_clocks clocks;

    if (!own->is_watched)
        return true;
    if ((guest_is_wrapping() && !own->blocks_ticks && !own->silence.checked_cpu_ns) ||
        !thread_files_read_clocks(tasks, thread, false, &clocks) ||
        clocks.cpu_ns == own->checked_cpu_ns)
        return false;
    own->checked_cpu_ns = clocks.cpu_ns;
    return true;
}

static void watch(struct tasks *tasks, struct thread *thread)
{
    const struct timer *timer = tasks->engine_data;
    struct timer_thread *own = thread->engine_data;

    if (!timer->signal_number || !mask_may_have_changed(tasks, thread))
        return;
    bool blocks_ticks =
        thread->skipped || os_task_status(thread->process->pid, thread->tid, "\nSigBlk:", 16) &
                               OS_SIGNAL_BIT(timer->signal_number);
    if (!own->is_watched || blocks_ticks != own->blocks_ticks)
        guest_thread_watch(thread->tid, blocks_ticks);
    own->is_watched = true;
    own->blocks_ticks = blocks_ticks;
}

static void follow_signal(struct tasks *tasks)
{
    struct timer *timer = tasks->engine_data;

    guest_check_signal();
    if (timer->signal_number == guest_signal_number())
        return;
    timer->signal_number = guest_signal_number();
    for (struct thread *thread = tasks->processes->threads; thread; thread = thread->next) {
        ((struct timer_thread *)thread->engine_data)->is_watched = false;
        watch(tasks, thread);
    }
}

static int refuse(int status, const char *cause, char message[SAMPLER_MESSAGE_SIZE])
{
    snprintf(message, SAMPLER_MESSAGE_SIZE, "the timer engine %s; use the perf engine", cause);
    return status;
}

static int open_engine(struct tasks *tasks, char message[SAMPLER_MESSAGE_SIZE])
{
    struct timer *timer = tasks->engine_data;
    uint16_t cpus[OS_CPUS_MAX];

    if (!guest_may_call() || !guest_calls_are_safe())
        return refuse(-EPERM, "is not safe under this process's seccomp filter", message);
    timer->ring_bytes = least(guest_ring_data_bytes(os_online_cpus(cpus)), RING_BYTES_MAX);
    timer->ring = os_pages_new(guest_ring_size(timer->ring_bytes));
    if (!timer->ring)
        return -ENOMEM;
    guest_ring_init(timer->ring, timer->ring_bytes,
                    guest_ticks_period_ns(sampler_interval_ns(&tasks->settings), tasks->tick_ns),
                    tasks->stream.quality.stack_bytes);
    timer->ring->reads_scripts = !tasks->settings.no_scripts;
    timer->ring->event_period_ns = timer_event_period_ns(&tasks->settings);
    timer_records_plan(tasks);
    int status = discovery_begin(tasks, message);
    if (status < 0)
        return status;
    ((struct timer_process *)tasks->processes->engine_data)->reader =
        (struct guest_reader){.ring = timer->ring, .data_bytes = timer->ring_bytes};
    if (!guest_start(timer->ring))
        return refuse(-EBUSY, "needs SIGURG or SIGWINCH, and the program handles both", message);
    follow_signal(tasks);
    return 0;
}

static void close_engine(struct tasks *tasks)
{
    const struct timer *timer = tasks->engine_data;

    if (!timer->ring)
        return;
    guest_stop();
    if (!guest_ticks_may_write())
        os_pages_free(timer->ring, guest_ring_size(timer->ring_bytes));
}

static uint64_t collect(struct tasks *tasks, uint64_t now_ns, enum step_kind kind)
{
    struct timer *timer = tasks->engine_data;
    struct process *process = tasks->processes;
    const struct timer_process *guest = process->engine_data;
    bool is_unguarded = false;

    discovery_follow_code(tasks, now_ns);
    timer_records_drain(tasks, process);
    discovery_follow_tasks(tasks, now_ns, kind);
    follow_signal(tasks);
    for (struct thread *thread = tasks->busy; thread; thread = thread->next_busy) {
        timer_silence_check(tasks, thread);
        watch(tasks, thread);
        is_unguarded |= !guest_is_wrapping() && ledger_activity(thread->ledger) != LEDGER_ASLEEP;
    }
    timer_silence_judge(tasks, process, kind == STEP_LAST, &timer->warned);
    return is_unguarded || now_ns < guest->churn_until_ns ? now_ns + OS_MS : UINT64_MAX;
}

static void forget_thread(struct tasks *tasks, struct thread *thread)
{
    timer_silence_check(tasks, thread);
    if (((struct timer_thread *)thread->engine_data)->is_watched)
        guest_thread_forget(thread->tid);
}

const struct engine timer_inside_engine = {
    .data_bytes = sizeof(struct timer),
    .open = open_engine,
    .close = close_engine,
    .collect = collect,
    .forget_thread = forget_thread,
};
