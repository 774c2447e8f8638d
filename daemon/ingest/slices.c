/* Stores the time that no sample stands for, and the runs that frame it. */
#include "daemon/ingest/state.h"

/* `label` is room for a lone frame, and must outlive the record. */
static struct store_record record_of(struct ingest *ingest, const struct ingest_thread *thread,
                                     const struct wire_slice *slice, struct store_frame *label)
{
    const struct ingest_stack *stack = slice->stack == WIRE_SLICE_LAST_SAMPLE  ? &thread->sample
                                       : slice->stack == WIRE_SLICE_LAST_SLEEP ? &thread->sleep
                                                                               : NULL;
    struct store_record record = {
        .type = STORE_SLICE,
        .pid = thread->process->pid,
        .tid = thread->tid,
        .time_ns = slice->suspended ? slice->time_ns : store_rough_ns(slice->time_ns),
        .duration_ns = slice->duration_ns,
        .values = {slice->state, slice->suspended ? STORE_SLICE_SUSPENDED : STORE_SLICE_FILL},
        .frames = label,
        .frame_count = 1,
    };

    *label = (struct store_frame){slice->stack == WIRE_SLICE_KERNEL ? ingest->in_kernel
                                  : slice->stack == WIRE_SLICE_LOST ? ingest->lost
                                                                    : ingest->not_sampled,
                                  0};
    if (stack && stack->frames.count) {
        record.frames = stack->frames.items;
        record.frame_count = stack->frames.count;
        if (stack == &thread->sleep && slice->state == WIRE_STATE_IDLE)
            record.values[STORE_SLICE_STATE] = thread->sleep_state;
    }
    return record;
}

static void append(struct ingest *ingest, const struct ingest_thread *thread,
                   const struct wire_slice *slice)
{
    struct store_frame label;
    struct store_record record = record_of(ingest, thread, slice, &label);
    if (slice->duration_ns)
        store_append(ingest->writer, &record);
}

void ingest_slices_end_nap(struct ingest *ingest, struct ingest_thread *thread, uint64_t end_ns)
{
    if (!thread->sleep_hold)
        return;
    store_release(ingest->writer, &thread->sleep_hold);
    thread->nap.duration_ns = end_ns > thread->nap.time_ns ? end_ns - thread->nap.time_ns : 0;
    append(ingest, thread, &thread->nap);
}

const char *ingest_slices_receive(struct ingest_stream *stream, const struct ingest_record *in)
{
    struct ingest_thread *thread = ingest_threads_find(stream, in->slice.tid);
    if (in->slice.state >= WIRE_STATE_COUNT)
        return "has an unknown state";
    if (!thread)
        return NULL;
    if (in->slice.suspended)
        store_release(stream->ingest->writer, &thread->sleep_hold);
    append(stream->ingest, thread, &in->slice);
    return NULL;
}

const char *ingest_slices_asleep(struct ingest_stream *stream, const struct ingest_record *in)
{
    struct ingest_thread *thread = ingest_threads_find(stream, in->slice.tid);
    struct store_frame label;

    if (!thread)
        return NULL;
    thread->nap = in->slice;
    thread->nap.state = WIRE_STATE_IDLE;
    thread->nap.suspended = 1;
    thread->nap.duration_ns = 0;
    struct store_record record = record_of(stream->ingest, thread, &thread->nap, &label);
    store_hold(stream->ingest->writer, &thread->sleep_hold, &record);
    return NULL;
}

const char *ingest_slices_run(struct ingest_stream *stream, const struct ingest_record *in)
{
    const struct wire_run *run = &in->run;
    struct ingest_thread *thread = ingest_threads_find(stream, run->tid);

    if (run->cpu_ns > run->duration_ns || run->slept_ns > run->duration_ns)
        return "has more time in it than it lasts";
    if (!thread)
        return NULL;
    stream->ingest->true_cpu_ns += run->cpu_ns;
    store_append(stream->ingest->writer,
                 &(struct store_record){
                     .type = STORE_RUN,
                     .pid = thread->process->pid,
                     .tid = thread->tid,
                     .time_ns = run->time_ns,
                     .duration_ns = run->duration_ns,
                     .values = {run->cpu_ns, run->continues != 0, run->slept_ns, run->sleeps}});
    return NULL;
}
