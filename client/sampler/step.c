/* One turn of the sampler: what it gathers, when it sends, and how long it may then sleep. */
#include "client/sampler/perf.h"
#include "client/sampler/state.h"

/* A host takes its buffer with it when it crashes, so a sampler inside sends more often. */
#define PUBLISH_INSIDE_NS (8 * OS_MS)
#define PUBLISH_OUTSIDE_NS (48 * OS_MS)
#define USAGE_EVERY_NS (48 * OS_MS)
#define RESCAN_EVERY_NS (500 * OS_MS)

enum {
    SEND_AT_BYTES = 96 << 10
};

void step_announce_all(struct sampler *sampler, uint64_t now_ns)
{
    sampler->needs_rescan = false;
    sampler->rescan_due_ns = now_ns + RESCAN_EVERY_NS;
    for (struct process *process = sampler->processes; process; process = process->next) {
        if (!process->threads)
            continue;
        processes_announce(sampler, process, WIRE_PROCESS_SEEN, now_ns);
        mappings_forget(process);
        for (struct thread *thread = process->threads; thread; thread = thread->next)
            threads_announce(sampler, thread, now_ns);
    }
}

static void follow_advice(struct sampler *sampler)
{
    const struct wire_advice *advice = &sampler->stream.advice;
    uint32_t sample_bytes = (uint32_t)least(advice->sample_stack_bytes, WIRE_SAMPLE_STACK_MAX);
    uint32_t sleep_bytes = (uint32_t)least(advice->sleep_stack_bytes, WIRE_STACK_MAX);

    if (sample_bytes > sampler->quality.stack_bytes && sampler->perf)
        perf_grow(sampler, sample_bytes);
    else if (sample_bytes > sampler->quality.stack_bytes)
        sampler->quality.stack_bytes = sample_bytes;
    if (sleep_bytes <= sampler->sleep_stack_bytes)
        return;
    sampler->sleep_stack_bytes = sleep_bytes;
    for (struct process *process = sampler->processes; process; process = process->next) {
        for (struct thread *thread = process->threads; thread; thread = thread->next) {
            struct ledger_sleep *sleep = &thread->ledger.sleep;
            if (thread->ledger.activity == LEDGER_ASLEEP && sleep->copy_was_full) {
                sleep->tried = sleep->announced = false;
                threads_mark_busy(sampler, thread);
            }
        }
    }
}

/* Code is sent before the samples that need it. */
static void follow_code(struct sampler *sampler, uint64_t now_ns, bool last)
{
    if (!sampler->perf)
        discover_changes(sampler, now_ns);
    for (struct process *process = sampler->processes; process; process = process->next) {
        if (process->needs_mappings)
            mappings_scan(sampler, process);
        /* What the files hold now was written since the last step, so it is dated then. */
        if (process->usage_due || last)
            jit_files_follow(sampler, process, sampler->stepped_ns ? sampler->stepped_ns : now_ns,
                             last);
    }
}

uint64_t step_gather(struct sampler *sampler, bool publish, bool last)
{
    uint64_t now_ns = os_now_ns(), due_ns;

    if (sampler->target.engine == WIRE_ENGINE_NONE)
        return UINT64_MAX;
    follow_code(sampler, now_ns, last);
    sampler->stepped_ns = now_ns = os_now_ns();
    if (sampler->perf)
        perf_drain(sampler, now_ns);
    else if (sampler->target.engine == WIRE_ENGINE_TIMER)
        timer_collect(sampler);
    if (sampler->polls) {
        due_ns = poll_threads(sampler, publish, last);
    } else {
        due_ns = now_ns < sampler->alert_until_ns ? now_ns + most(sampler->rules.interval_ns, OS_MS)
                                                  : UINT64_MAX;
        if (switches_tend(sampler, now_ns, publish))
            due_ns = now_ns;
    }
    if (now_ns >= sampler->usage_due_ns || last) {
        processes_send_usage(sampler, now_ns);
        sampler->usage_due_ns = now_ns + USAGE_EVERY_NS;
    }
    processes_reap(sampler);
    return due_ns;
}

static uint64_t step(struct sampler *sampler, bool publish)
{
    struct stream *stream = &sampler->stream;
    uint64_t now_ns = os_now_ns();

    publish |= now_ns >= sampler->publish_due_ns;
    if (sampler->needs_rescan && now_ns >= sampler->rescan_due_ns && stream->socket >= 0 &&
        stream_backlog(stream) < stream->capacity / 4)
        step_announce_all(sampler, now_ns);
    uint64_t due_ns = step_gather(sampler, publish, false);

    if (publish) {
        sampler->publish_due_ns =
            now_ns + (sampler->target.inside ? PUBLISH_INSIDE_NS : PUBLISH_OUTSIDE_NS);
        if (stream_backlog(stream) || now_ns >= sampler->quality_due_ns)
            sampler_put_quality(sampler, now_ns, STREAM_DROPPABLE);
    }
    if (stream->socket >= 0) {
        sampler->connected_ns = now_ns;
        sampler->lost_while_connected = sampler->quality.samples_lost;
    }
    if (stream_backlog(stream) >= (publish || stream->fd_count ? 1 : SEND_AT_BYTES)) {
        stream_flush(stream);
        follow_advice(sampler);
    }
    return due_ns;
}

uint64_t sampler_step(struct sampler *sampler)
{
    uint64_t start_ns = os_now_ns();
    uint64_t period_ns =
        sampler->perf ? least(perf_patience_ns(sampler), STEP_MAX_NS) : STEP_MAX_NS;
    uint64_t due_ns = least(step(sampler, false), start_ns + period_ns);

    /* The daemon has fallen behind: offer it more soon. */
    if (sampler->stream.sent)
        due_ns = least(due_ns, start_ns + 2 * OS_MS);
    /* However long a step took, leave the target some peace. */
    return most(excess(due_ns, os_now_ns()), least(period_ns, OS_MS) / 4);
}

void sampler_flush(struct sampler *sampler)
{
    sampler->quality_due_ns = 0;
    step(sampler, true);
}
