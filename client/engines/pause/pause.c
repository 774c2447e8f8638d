/* Chooses the moments at which running threads are paused, and makes a sample of each pause. */
#include "client/engines/pause/pause.h"

#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "client/cpu/cpu.h"
#include "client/engines/pause/tracee.h"
#include "client/os/seccomp.h"
#include "client/os/syscall.h"
#include "client/scripts/reader.h"
#include "client/states/polling/polling.h"
#include "client/tasks/discovery.h"
#include "client/tasks/processes.h"
#include "client/tasks/sleepers.h"
#include "client/tasks/thread_files.h"
#include "client/tasks/threads.h"

/* One on another CPU stops within this. One that needs ours cannot, until we sleep. */
#define SPIN_NS (OS_MS / 20)
#define SILENCE_NS (40 * OS_MS)
/* By then it is in a call that cannot be interrupted, and its states matter more. */
#define SLOW_STOP_NS (100 * OS_MS)
#define LAST_STOPS_NS (5 * OS_SECOND)

enum {
    TRACEES_MAX = 256
};

struct pauser {
    struct tracee tracees[TRACEES_MAX]; /* asked to stop; they outlive their threads */
    size_t count;
    uint64_t due_ns;
    bool has_warned;
};

struct paused_thread {
    struct os_task_clocks clocks; /* at its last pause */
    bool is_traced, is_awaited, was_refused;
};

#define CTRL_Z OS_SIGNAL_BIT(SIGTSTP)

static int open_engine(struct tasks *tasks, char message[SAMPLER_MESSAGE_SIZE])
{
    if (!os_seccomp_spares((const long[]){SYS_ptrace, SYS_timer_create}, 2)) {
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "the pause engine needs ptrace and timer_create, which a seccomp filter forbids; "
                 "allow them there");
        return -EPERM;
    }
    tasks_follow(tasks, &(struct sampling_plan){.states = &polling_source,
                                                .rules = tasks_lagging_rules(tasks, SILENCE_NS),
                                                .thread_bytes = sizeof(struct paused_thread)});
    os_mask_signals(SIG_BLOCK, CTRL_Z);
    return discovery_begin(tasks, message);
}

/* A paused thread would stay so for as long as we did. True while it waits for such threads. */
static bool put_off_ctrl_z(const struct pauser *pauser)
{
    sigset_t pending;

    if (sigpending(&pending) < 0 || !sigismember(&pending, SIGTSTP))
        return false;
    if (!pauser->count)
        os_mask_signals(SIG_SETMASK, os_mask_signals(SIG_UNBLOCK, CTRL_Z));
    return pauser->count;
}

static void stop_awaiting(const struct tasks *tasks, struct thread *thread)
{
    struct paused_thread *own = thread->engine_data;

    if (own->is_awaited)
        tasks->plan.states->was_paused(thread, true);
    own->is_awaited = false;
}

/* It stands for the CPU time since the last. Stopping has brought the clocks up to date. */
static void read_sample(struct tasks *tasks, struct thread *thread, enum cpu_place place,
                        struct wire_stack *sample, struct stream_stack_extras *extras)
{
    struct paused_thread *own = thread->engine_data;
    uint64_t sp = sample->registers[CPU_SP];
    struct os_task_clocks clocks;

    if (!thread_files_read_clocks(tasks, thread, false, &clocks))
        return;
    if (place != CPU_IN_WAIT && place != CPU_UNREADABLE) {
        ssize_t size = os_read_memory(
            thread->tid, sp, tasks->scratch,
            processes_trim_stack(thread->process, sp, tasks->stream.quality.stack_bytes));
        sample->stack_bytes = size > 0 ? (uint32_t)size : 0;
        extras->script = scripts_read_still(tasks, thread);
        sample->known_registers = CPU_ALL_REGISTERS;
        sample->state = place == CPU_IN_USER_CODE ? WIRE_STATE_USER : WIRE_STATE_KERNEL;
        sample->entry = (uint8_t)cpu_entry_of(place);
        sample->syscall = -1;
        sample->weight_ns = own->clocks.cpu_ns ? least(excess(clocks.cpu_ns, own->clocks.cpu_ns),
                                                       tasks->plan.rules.gap_ns)
                                               : tasks->plan.rules.interval_ns;
        own->clocks.cpu_ns = clocks.cpu_ns;
    }
    own->clocks.arrivals = clocks.arrivals;
}

/* True once it is no longer traced. */
static bool attend(struct tasks *tasks, struct tracee *tracee)
{
    struct thread *thread = threads_find(tasks, tracee->tid);
    enum tracee_state state = tracee_check(tracee);
    struct wire_stack sample = {.time_ns = os_now_ns()};
    struct stream_stack_extras extras = {0};

    if (state == TRACEE_STOPPED) {
        enum cpu_place place = cpu_registers_from_stop(tracee->tid, sample.registers);
        if (thread && thread->tid == tracee->tid)
            read_sample(tasks, thread, place, &sample, &extras);
        state = tracee_release(tracee) ? TRACEE_GONE : TRACEE_RUNNING;
    }
    /* One that has called exec goes on under the id of its process. */
    bool has_left = state == TRACEE_GONE || (thread && thread->tid != tracee->tid);
    if (thread && (has_left || sample.time_ns > tracee->since_ns + SLOW_STOP_NS))
        stop_awaiting(tasks, thread);
    if (thread && has_left)
        ((struct paused_thread *)thread->engine_data)->is_traced = false;
    if (thread && sample.weight_ns) {
        discovery_expect_code(tasks, thread->process, sample.registers[CPU_PC]);
        threads_sample(tasks, thread, 0, &sample, tasks->scratch, &extras);
    }
    return state == TRACEE_GONE;
}

/* Returns when those that are left are next due. */
static uint64_t attend_all(struct tasks *tasks)
{
    struct pauser *pauser = tasks->engine_data;
    uint64_t due_ns = UINT64_MAX, now_ns = os_now_ns();

    for (size_t i = 0; i < pauser->count;) {
        struct tracee *tracee = &pauser->tracees[i];
        if (attend(tasks, tracee)) {
            *tracee = pauser->tracees[--pauser->count];
        } else {
            due_ns = least(due_ns, now_ns + SPIN_NS + excess(now_ns, tracee->since_ns) / 4);
            i++;
        }
    }
    return due_ns;
}

/* A sleeper would wake for nothing, and one that has had no CPU since has not moved. */
static bool is_worth_pausing(struct tasks *tasks, struct thread *thread)
{
    const struct paused_thread *own = thread->engine_data;
    struct os_task_clocks clocks;
    struct wire_stack place;

    return !thread->skipped && !own->is_traced &&
           thread_files_read_clocks(tasks, thread, false, &clocks) &&
           (!tasks->has_schedstat || clocks.arrivals != own->clocks.arrivals) &&
           sleepers_locate(tasks, thread, &place) == -EBUSY && !thread->process->hides_registers &&
           !tracee_may_have_own_tracer(thread->process->pid, thread->tid);
}

static void warn_of_refusal(struct tasks *tasks, const struct thread *thread)
{
    struct pauser *pauser = tasks->engine_data;
    struct os_task_stat stat;

    /* A thread that is ending refuses too. */
    if (pauser->has_warned || os_task_stat(thread->process->pid, thread->tid, &stat) < 0 ||
        !stat.mapped_bytes)
        return;
    pauser->has_warned = true;
    stream_warn(&tasks->stream,
                "running time of %s is [not sampled], since it may not be paused; end any debugger "
                "that has it, or run profd with sudo",
                thread->process->name);
}

static void pause_thread(struct tasks *tasks, struct thread *thread)
{
    struct pauser *pauser = tasks->engine_data;
    struct paused_thread *own = thread->engine_data;
    struct tracee tracee = {thread->process->pid, thread->tid, os_now_ns(), 0};
    int status = tracee_interrupt(&tracee, pauser->tracees, pauser->count);

    /* One refusal may be that of a thread in the middle of an exec. */
    if (status == -EPERM && own->was_refused)
        warn_of_refusal(tasks, thread);
    own->was_refused = status == -EPERM;
    if (status < 0)
        return;
    own->is_traced = own->is_awaited = true;
    tasks->plan.states->was_paused(thread, false);
    do {
        if (attend(tasks, &tracee))
            return;
    } while (os_now_ns() < tracee.since_ns + SPIN_NS);
    pauser->tracees[pauser->count++] = tracee;
}

/* The moments are random, so that no loop can keep step with them. */
static void pause_running_threads(struct tasks *tasks, uint64_t now_ns)
{
    struct pauser *pauser = tasks->engine_data;
    uint64_t interval_ns = tasks->plan.rules.interval_ns;

    pauser->due_ns = most(pauser->due_ns, now_ns - interval_ns / 4) + interval_ns / 2 +
                     tasks_random(tasks, interval_ns);
    for (struct thread *thread = tasks->busy; thread; thread = thread->next_busy) {
        if (pauser->count < TRACEES_MAX && is_worth_pausing(tasks, thread))
            pause_thread(tasks, thread);
        else if (thread->process->hides_registers &&
                 ledger_activity(thread->ledger) == LEDGER_RUNNING)
            warn_of_refusal(tasks, thread);
    }
}

static uint64_t collect(struct tasks *tasks, uint64_t now_ns, enum step_kind kind)
{
    struct pauser *pauser = tasks->engine_data;

    attend_all(tasks);
    bool is_stopping = put_off_ctrl_z(pauser);
    discovery_follow_tasks(tasks, now_ns, kind);
    discovery_follow_code(tasks, now_ns);
    if (is_stopping)
        pauser->due_ns = now_ns + OS_MS;
    else if (kind != STEP_LAST && now_ns >= pauser->due_ns)
        pause_running_threads(tasks, now_ns);
    uint64_t due_ns = attend_all(tasks);
    for (struct thread *thread = tasks->busy; kind == STEP_LAST && thread;
         thread = thread->next_busy)
        stop_awaiting(tasks, thread);
    return tasks->busy ? least(due_ns, pauser->due_ns) : due_ns;
}

/* Nothing but a release, or our own end, lets a thread go that has been asked to stop. */
static void close_engine(struct tasks *tasks)
{
    uint64_t deadline_ns = os_now_ns() + LAST_STOPS_NS;

    for (uint64_t due_ns; (due_ns = attend_all(tasks)) < deadline_ns;) {
        struct timespec due = os_timespec(due_ns);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
    os_mask_signals(SIG_UNBLOCK, CTRL_Z);
}

const struct engine pause_engine = {
    .data_bytes = sizeof(struct pauser),
    .open = open_engine,
    .close = close_engine,
    .collect = collect,
};
