/* Tells a long system call from a thread that no tick reaches, and warns of the second. */
#include "client/engines/timer/silence.h"

#include "client/engines/timer/records.h"

/* Until a program ends, it may still be on its way to the guest's constructor. */
#define MISSED_LIVE_NS OS_SECOND
#define MISSED_IN_ALL_NS (40 * OS_MS)

enum {
    CHECK_EVERY_TICKS = 3,
    /* User time is sampled too, so a little can turn up in a long call. */
    USER_TIME_SHARE_MAX = 4,
    USER_CLOCK_TICKS_MAX = 2,
    CAUSE_NO_GUEST = GUEST_LEFT_FOR_MEMORY + 1,
};

static const char *const causes[] = {
    [GUEST_PRESENT] = "has threads that block the timer's signal, or that libc did not start",
    [GUEST_LEFT_FOR_FILTER] = "installs a seccomp filter, which might kill it for a signal",
    [GUEST_LEFT_FOR_SIGNALS] = "keeps both SIGURG and SIGWINCH for itself",
    [GUEST_LEFT_FOR_MEMORY] = "locks all its memory, and has no room for the timer's",
    [CAUSE_NO_GUEST] = "is static, sandboxed or started without profd's variables",
};

static uint32_t cause_of(const struct timer_process *guest)
{
    const struct guest_ring *ring = guest->reader.ring;
    return ring ? (uint32_t)least(__atomic_load_n(&ring->absence, __ATOMIC_RELAXED), CAUSE_NO_GUEST)
                : CAUSE_NO_GUEST;
}

static void check_user_time(const struct tasks *tasks, struct thread *thread, uint64_t cpu_ns)
{
    struct timer_thread *own = thread->engine_data;
    uint64_t since_ns = most(own->ticked_cpu_ns, own->silence.checked_cpu_ns);
    uint64_t patience_ns = tasks->plan.rules.interval_ns + CHECK_EVERY_TICKS * tasks->tick_ns;
    struct os_task_stat stat;

    if (own->silence.is_in_user_code || cpu_ns < since_ns + patience_ns ||
        os_task_stat(thread->process->pid, thread->tid, &stat) < 0)
        return;
    if (!own->silence.checked_cpu_ns)
        own->silence.user_ticks = stat.user_ticks;
    own->silence.checked_cpu_ns = cpu_ns;
    uint64_t user_ticks = excess(stat.user_ticks, own->silence.user_ticks + USER_CLOCK_TICKS_MAX);
    own->silence.is_in_user_code =
        os_clock_ticks_ns(user_ticks) * USER_TIME_SHARE_MAX > cpu_ns - own->ticked_cpu_ns;
}

void timer_silence_check(const struct tasks *tasks, struct thread *thread)
{
    struct timer_thread *own = thread->engine_data;
    struct timer_process *guest = thread->process->engine_data;
    uint64_t cpu_ns = ledger_cpu_ns(thread->ledger);
    bool has_guest = cause_of(guest) == GUEST_PRESENT;

    if (thread->skipped)
        return;
    if (has_guest)
        check_user_time(tasks, thread, cpu_ns);
    bool expects_tick = has_guest && !own->silence.is_in_user_code;
    ledger_hold_gaps(thread->ledger, expects_tick);
    if (!expects_tick)
        guest->missed_cpu_ns += excess(cpu_ns, own->counted_cpu_ns);
    own->counted_cpu_ns = cpu_ns;
}

void timer_silence_judge(struct tasks *tasks, struct process *process, bool is_over,
                         uint32_t *warned)
{
    const struct timer_process *guest = process->engine_data;
    uint32_t cause = cause_of(guest);

    if (guest->missed_cpu_ns < (is_over ? MISSED_IN_ALL_NS : MISSED_LIVE_NS) ||
        *warned & 1u << cause)
        return;
    *warned |= 1u << cause;
    stream_warn(&tasks->stream,
                "running time of %s is [not sampled], since it %s; `profd %s --engine pause` can "
                "sample it",
                process->name, causes[cause], tasks->target.inside ? "attach" : "record");
}
