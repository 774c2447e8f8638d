/* Adds a script's frames to the stacks that a sampler reads from outside a thread. */
#include "client/scripts/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/scripts/detection.h"
#include "client/scripts/python/outside.h"
#include "client/tasks/sleepers.h"
#include "client/tasks/thread_files.h"
#include "client/tasks/threads.h"

enum {
    /* One reading stands in for so many samples at the most, if the sampler is held up. */
    STAND_INS_MAX = 32,
};

struct scripts_room {
    struct script_workspace workspace;
    struct script_snapshot snapshot;
    struct python_stack other_stack;
};

struct scripts_reads {
    struct python_history history;
    uint64_t cpu_ns; /* the thread's, at the last one that was a sample itself */
    uint32_t stand_ins;
    bool is_in_script;
    struct script_stack latest;
};

static bool can_read(struct tasks *tasks, struct process *process)
{
    if (!scripts_runs_python(tasks, process))
        return false;
    if (!tasks->scripts.room)
        tasks->scripts.room = os_pages_new(sizeof *tasks->scripts.room);
    return tasks->scripts.room;
}

const struct wire_section *scripts_copy_section(struct tasks *tasks, const void *bytes, size_t size)
{
    struct wire_section *section = (void *)tasks->scratch;

    if (size < offsetof(struct script_stack, frames) || size > sizeof(struct script_stack) ||
        size % WIRE_ALIGN)
        return NULL;
    memcpy(section, bytes, size);
    *section = (struct wire_section){WIRE_SECTION_SCRIPT, (uint32_t)(size - sizeof *section)};
    return section;
}

void scripts_forward(struct tasks *tasks, const void *function, size_t size)
{
    size_t fixed = sizeof(struct wire_script_function);

    if (size > fixed && !stream_put(&tasks->stream, STREAM_VITAL, WIRE_SCRIPT_FUNCTION, function,
                                    fixed, (const char *)function + fixed, size - fixed))
        tasks->stream.lost_vital = true;
}

static bool send_function(void *tasks, const struct script_function *function, size_t size)
{
    scripts_forward(tasks, function, size);
    return true;
}

static const struct script_stack *read_frames(struct tasks *tasks, struct thread *thread,
                                              struct python_history *history)
{
    struct scripts_room *room = tasks->scripts.room;
    struct script_workspace *workspace = &room->workspace;
    struct python_reading reading = {thread->process->scripts.python, thread->scripts.state,
                                     history, &room->snapshot, &room->other_stack};
    struct profd_runtime runtime = python_outside_runtime(&reading);

    workspace->tid = thread->tid;
    workspace->now_ns = os_now_ns();
    workspace->salt = thread->process->scripts.salt;
    workspace->epoch = tasks->scripts.epoch;
    workspace->send = send_function;
    workspace->send_context = tasks;
    const struct script_stack *stack = script_take(workspace, &runtime);
    /* A state that has been freed keeps its thread's id, and has no frames. */
    if (!stack && os_now_ns() >= thread->scripts.listing_due_ns)
        thread->scripts.state = 0;
    return stack;
}

const struct wire_section *scripts_read_still(struct tasks *tasks, struct thread *thread)
{
    const struct script_stack *stack =
        can_read(tasks, thread->process) && scripts_python_state(tasks, thread)
            ? read_frames(tasks, thread, NULL)
            : NULL;
    return stack ? &stack->section : NULL;
}

static void read_running(struct tasks *tasks, struct thread *thread)
{
    struct scripts_thread *own = &thread->scripts;
    uint64_t state = scripts_python_state(tasks, thread);

    if (state && !own->reads)
        own->reads = os_pages_new(sizeof *own->reads);
    if (!own->reads)
        return;
    struct scripts_reads *reads = own->reads;
    struct wire_stack place;
    if (reads->history.plan.items[0].range.address != state)
        reads->history.plan.count = 0;
    const struct script_stack *stack = state ? read_frames(tasks, thread, &reads->history) : NULL;
    /* What the ledger knows may be out of date. */
    if (sleepers_locate(tasks, thread, &place) != -EBUSY)
        return;
    reads->is_in_script = stack;
    reads->stand_ins = 0;
    if (stack)
        memcpy(&reads->latest, stack, script_stack_bytes(stack));
}

/* With no samples to stand in for, a reading is one itself, whenever the thread's clock moves. */
static void sample_running(struct tasks *tasks, struct thread *thread)
{
    struct scripts_reads *reads = thread->scripts.reads;
    struct os_task_clocks clocks;

    if (!thread_files_read_clocks(tasks, thread, false, &clocks) ||
        (reads && clocks.cpu_ns == reads->cpu_ns))
        return;
    read_running(tasks, thread);
    if (!(reads = thread->scripts.reads))
        return;
    struct wire_stack sample = {.time_ns = os_now_ns(),
                                .weight_ns = reads->cpu_ns ? excess(clocks.cpu_ns, reads->cpu_ns)
                                                           : tasks->plan.rules.interval_ns};
    reads->cpu_ns = clocks.cpu_ns;
    ledger_hold_gaps(thread->ledger, reads->is_in_script);
    if (reads->is_in_script)
        threads_sample(tasks, thread, 0, &sample, tasks->scratch,
                       &(struct stream_stack_extras){.script = scripts_stand_in(thread, &sample)});
}

uint64_t scripts_read_running(struct tasks *tasks, uint64_t now_ns)
{
    struct scripts_sampler *own = &tasks->scripts;
    uint64_t interval_ns = most(tasks->plan.rules.interval_ns, OS_MS);
    enum wire_engine engine = tasks->target.engine;

    if (now_ns < own->due_ns)
        return own->is_reading ? own->due_ns : UINT64_MAX;
    own->is_reading = false;
    for (struct thread *thread = tasks->busy; thread; thread = thread->next_busy) {
        /* The other engines read for themselves, but an unknown interpreter is still told of. */
        if (thread->skipped || !can_read(tasks, thread->process) ||
            (engine != WIRE_ENGINE_PERF && engine != WIRE_ENGINE_POLL))
            continue;
        own->is_reading = true;
        if (engine == WIRE_ENGINE_POLL)
            sample_running(tasks, thread);
        else if (ledger_activity(thread->ledger) != LEDGER_ASLEEP)
            read_running(tasks, thread);
    }
    /* The moments are random, so that no loop can keep step with them. */
    own->due_ns = now_ns + interval_ns / 2 + tasks_random(tasks, interval_ns);
    return own->is_reading ? own->due_ns : UINT64_MAX;
}

const struct wire_section *scripts_stand_in(struct thread *thread, struct wire_stack *sample)
{
    struct scripts_reads *reads = thread->scripts.reads;

    if (!reads || !reads->is_in_script)
        return NULL;
    if (++reads->stand_ins > STAND_INS_MAX) {
        reads->latest.section.size = sizeof reads->latest.head;
        reads->latest.head.flags = WIRE_SCRIPT_ALONE | WIRE_SCRIPT_UNFINISHED;
    }
    sample->stack_bytes = sample->kernel_frames = sample->entry = 0;
    return &reads->latest.section;
}

void scripts_forget_thread(struct thread *thread)
{
    os_pages_free(thread->scripts.reads, sizeof *thread->scripts.reads);
    thread->scripts = (struct scripts_thread){0};
}

void scripts_forget_program(struct process *process)
{
    for (struct thread *thread = process->threads; thread; thread = thread->next)
        scripts_forget_thread(thread);
    process->scripts = (struct scripts_process){0};
    process->mappings.interpreters = 0;
}

void scripts_close(struct tasks *tasks)
{
    os_pages_free(tasks->scripts.room, sizeof *tasks->scripts.room);
}
