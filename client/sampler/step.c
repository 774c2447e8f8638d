/* One turn of the sampler. */
#include "client/sampler/step.h"

#include "client/scripts/reader.h"
#include "client/tasks/processes.h"
#include "client/tasks/threads.h"
#include "client/waits/waits.h"

/* A host takes its buffer with it when it crashes, so a sampler inside sends more often. */
#define PUBLISH_INSIDE_NS (8 * OS_MS)
#define PUBLISH_OUTSIDE_NS (48 * OS_MS)
#define USAGE_EVERY_NS (48 * OS_MS)
#define IDLE_QUALITY_EVERY_NS (96 * OS_MS)
#define ANNOUNCE_EVERY_NS (500 * OS_MS)
/* However long a step took, the target is left in peace for this long, or a quarter of the wait. */
#define PEACE_NS (OS_MS / 4)

enum {
    SEND_AT_BYTES = 96 << 10
};

void step_put_quality(struct steps *steps, uint64_t now_ns, enum stream_rank rank)
{
    struct stream *stream = &steps->tasks->stream;

    stream->quality.time_ns = now_ns;
    stream->quality.own_cpu_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID) - steps->own_cpu_base_ns;
    stream_put(stream, rank, WIRE_QUALITY, &stream->quality, sizeof stream->quality, NULL, 0);
    steps->quality_due_ns = now_ns + IDLE_QUALITY_EVERY_NS;
}

void step_announce_all(struct steps *steps, uint64_t now_ns)
{
    struct tasks *tasks = steps->tasks;

    tasks->stream.lost_vital = false;
    tasks->scripts.epoch = now_ns;
    steps->announce_due_ns = now_ns + ANNOUNCE_EVERY_NS;
    for (struct process *process = tasks->processes; process; process = process->next) {
        if (!process->threads)
            continue;
        processes_announce(tasks, process, WIRE_PROCESS_SEEN, now_ns);
        mappings_forget(&process->mappings);
        for (struct thread *thread = process->threads; thread; thread = thread->next)
            threads_announce(tasks, thread, now_ns);
    }
}

static void follow_advice(struct tasks *tasks)
{
    const struct wire_advice *advice = &tasks->stream.advice;
    uint32_t sample_bytes = (uint32_t)least(advice->sample_stack_bytes, WIRE_SAMPLE_STACK_MAX);
    uint32_t sleep_bytes = (uint32_t)least(advice->sleep_stack_bytes, WIRE_STACK_MAX);

    if (sample_bytes > tasks->stream.quality.stack_bytes && tasks->engine->grow_copy)
        tasks->engine->grow_copy(tasks, sample_bytes);
    else if (sample_bytes > tasks->stream.quality.stack_bytes)
        tasks->stream.quality.stack_bytes = sample_bytes;
    if (sleep_bytes <= tasks->sleep_stack_bytes)
        return;
    tasks->sleep_stack_bytes = sleep_bytes;
    for (struct process *process = tasks->processes; process; process = process->next)
        for (struct thread *thread = process->threads; thread; thread = thread->next)
            if (ledger_want_larger_stack(thread->ledger))
                threads_mark_busy(tasks, thread);
}

uint64_t step_gather(struct steps *steps, enum step_kind kind)
{
    struct tasks *tasks = steps->tasks;

    /* Code goes before the samples that need it. Its names were written since the last step. */
    processes_send_code(tasks, tasks->step_ns ? tasks->step_ns : os_now_ns(), kind == STEP_LAST);
    uint64_t now_ns = os_now_ns();
    tasks->since_step_ns = now_ns - tasks->step_ns;
    tasks->step_ns = now_ns;
    uint64_t due_ns =
        tasks->engine->collect ? tasks->engine->collect(tasks, now_ns, kind) : UINT64_MAX;

    due_ns = least(due_ns, scripts_read_running(tasks, now_ns));
    due_ns = least(due_ns, tasks->plan.states->tend(tasks, now_ns, kind));
    waits_tend(tasks, now_ns);
    if (kind == STEP_LAST)
        waits_finish(tasks, now_ns);
    if (now_ns >= steps->usage_due_ns || kind == STEP_LAST) {
        processes_send_usage(tasks, now_ns);
        steps->usage_due_ns = now_ns + USAGE_EVERY_NS;
    }
    processes_reap(tasks, now_ns);
    return due_ns;
}

uint64_t step_take(struct steps *steps, enum step_kind kind)
{
    struct tasks *tasks = steps->tasks;
    struct stream *stream = &tasks->stream;
    uint64_t start_ns = os_now_ns();
    bool publish = kind == STEP_PUBLISH || start_ns >= steps->publish_due_ns;

    if (stream->lost_vital && start_ns >= steps->announce_due_ns && stream->socket >= 0 &&
        stream_backlog(stream) < stream->capacity / 4)
        step_announce_all(steps, start_ns);
    uint64_t due_ns = step_gather(steps, publish ? STEP_PUBLISH : STEP_ROUTINE);

    if (publish) {
        steps->publish_due_ns =
            start_ns + (tasks->target.inside ? PUBLISH_INSIDE_NS : PUBLISH_OUTSIDE_NS);
        if (kind == STEP_PUBLISH || stream_backlog(stream) || start_ns >= steps->quality_due_ns)
            step_put_quality(steps, start_ns, STREAM_DROPPABLE);
    }
    if (stream->socket >= 0) {
        steps->connected_ns = start_ns;
        steps->lost_while_connected = stream->quality.samples_lost;
    }
    if (stream_backlog(stream) >= (publish || stream->fd_count ? 1 : SEND_AT_BYTES)) {
        stream_flush(stream);
        follow_advice(tasks);
    }
    /* If the daemon has fallen behind, offer it more soon. */
    due_ns = least(due_ns, start_ns + (stream->sent ? 2 * OS_MS : TASKS_STEP_MAX_NS));
    uint64_t peace_ns = due_ns > tasks->step_ns ? (due_ns - tasks->step_ns) / 4 : PEACE_NS;
    return most(excess(due_ns, os_now_ns()), least(peace_ns, PEACE_NS));
}
