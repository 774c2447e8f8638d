/* Stores how one thread spent its time: its samples, the time between them, and its runs. */
#include "daemon/ingest/slices.h"

void ingest_slices_add_sample(struct ingest_slices *slices, const struct wire_stack *sample,
                              uint64_t born_ns)
{
    uint64_t start_ns = sample->time_ns > born_ns + sample->weight_ns
                            ? sample->time_ns - sample->weight_ns
                            : born_ns;
    struct store_record record = {
        .type = STORE_SLICE,
        .pid = slices->pid,
        .tid = slices->tid,
        .time_ns = store_rough_ns(start_ns),
        .duration_ns = sample->weight_ns,
        .values = {[STORE_SLICE_STATE] = sample->state, [STORE_SLICE_KIND] = STORE_SLICE_SAMPLE},
        .frames = slices->sample_stack.frames.items,
        .frame_count = slices->sample_stack.frames.count,
    };
    store_append(slices->origins->writer, &record);
}

void ingest_slices_add_catch(struct ingest_slices *slices, const struct wire_stack *sample,
                             const struct ingest_stack *stack)
{
    struct store_record record = {
        .type = STORE_SLICE,
        .pid = slices->pid,
        .tid = slices->tid,
        .time_ns = store_rough_ns(sample->time_ns),
        .values = {[STORE_SLICE_STATE] = WIRE_STATE_KERNEL,
                   [STORE_SLICE_KIND] = STORE_SLICE_SAMPLE,
                   [STORE_SLICE_STANDS_FOR_NS] = store_rough_ns(sample->weight_ns)},
        .frames = stack->frames.items,
        .frame_count = stack->frames.count,
    };
    store_append(slices->origins->writer, &record);
}

/* What was read after the thread had woken may be of anything. */
static bool is_wait_of(const struct wire_wait *wait, const struct wire_slice *slice)
{
    return slice->state == WIRE_STATE_IDLE && wait->tid && wait->since_ns == slice->time_ns &&
           (slice->stack == WIRE_SLICE_LAST_SLEEP ||
            (wait->object == WIRE_OBJECT_KERNEL_FUNCTION &&
             (!slice->duration_ns || wait->time_ns <= slice->time_ns + slice->duration_ns)));
}

/* `label` is room for a lone frame, and must outlive the record. */
static struct store_record record_of(const struct ingest_slices *slices,
                                     const struct wire_slice *slice, struct store_frame *label)
{
    const struct ingest_origins *origins = slices->origins;
    const struct ingest_stack *stack =
        slice->stack == WIRE_SLICE_LAST_SAMPLE  ? &slices->sample_stack
        : slice->stack == WIRE_SLICE_LAST_SLEEP ? &slices->sleep_stack
                                                : NULL;
    struct store_record record = {
        .type = STORE_SLICE,
        .pid = slices->pid,
        .tid = slices->tid,
        .time_ns = slice->suspended ? slice->time_ns : store_rough_ns(slice->time_ns),
        .duration_ns = slice->duration_ns,
        .values[STORE_SLICE_STATE] = slice->state,
        .values[STORE_SLICE_KIND] = slice->suspended ? STORE_SLICE_SUSPENDED : STORE_SLICE_FILL,
        .frames = label,
        .frame_count = 1,
    };

    *label =
        (struct store_frame){.origin = slice->stack == WIRE_SLICE_KERNEL ? origins->in_kernel
                                       : slice->stack == WIRE_SLICE_LOST ? origins->lost
                                                                         : origins->not_sampled};
    if (stack && stack->frames.count) {
        record.frames = stack->frames.items;
        record.frame_count = stack->frames.count;
        if (stack == &slices->sleep_stack && slice->state == WIRE_STATE_IDLE)
            ingest_sleep_describe(&slices->sleep, &record);
    }
    if (is_wait_of(&slices->wait.facts, slice))
        ingest_wait_describe(&slices->wait, &record);
    else if (slice->is_pooled && record.frames == label)
        record.values[STORE_SLICE_POOLED] =
            slice->stack == WIRE_SLICE_KERNEL ? STORE_POOL_KERNEL : STORE_POOL_SLEEPS;
    if (record.frames != label)
        record.values[STORE_SLICE_STANDS_FOR_NS] = store_rough_ns(slice->stands_for_ns);
    return record;
}

static struct store_record record_of_part(const struct ingest_slices *slices,
                                          const struct ingest_wait *wait)
{
    struct store_record record = {
        .type = wait->facts.cycle ? STORE_DEADLOCK : STORE_HANDOVER,
        .pid = slices->pid,
        .tid = slices->tid,
        .time_ns = wait->facts.time_ns,
        .values =
            {[STORE_SLICE_STATE] = WIRE_STATE_IDLE, [STORE_DEADLOCK_CYCLE] = wait->facts.cycle},
        .frames = slices->sleep_stack.frames.items,
        .frame_count = slices->sleep_stack.frames.count,
    };

    ingest_sleep_describe(&slices->sleep, &record);
    ingest_wait_describe(wait, &record);
    return record;
}

static void end_part(struct ingest_slices *slices, struct ingest_sleep_part *part, uint64_t end_ns)
{
    if (!part->hold)
        return;
    struct store_record record = record_of_part(slices, &part->wait);
    store_release(slices->origins->writer, &part->hold);
    record.duration_ns = end_ns - record.time_ns;
    if (end_ns > record.time_ns)
        store_append(slices->origins->writer, &record);
    ingest_wait_free(&part->wait);
}

static void end_parts(struct ingest_slices *slices, uint64_t end_ns)
{
    end_part(slices, &slices->handover, end_ns);
    end_part(slices, &slices->deadlock, end_ns);
}

void ingest_slices_add(struct ingest_slices *slices, const struct wire_slice *slice)
{
    struct store_frame label;
    struct store_record record = record_of(slices, slice, &label);

    if (slice->suspended || is_wait_of(&slices->wait.facts, slice))
        end_parts(slices, slice->time_ns + slice->duration_ns);
    if (slice->suspended)
        ingest_slices_drop_sleep(slices);
    if (slice->duration_ns || record.values[STORE_SLICE_STANDS_FOR_NS])
        store_append(slices->origins->writer, &record);
}

void ingest_slices_add_wait(struct ingest_slices *slices, struct ingest_wait *wait)
{
    struct ingest_sleep_part *part = wait->facts.cycle         ? &slices->deadlock
                                     : wait->facts.is_handover ? &slices->handover
                                                               : NULL;

    /* The end of the sleep before was lost. */
    if (wait->facts.since_ns != slices->wait.facts.since_ns)
        end_parts(slices, wait->facts.since_ns);
    if (part) {
        end_part(slices, part, wait->facts.time_ns);
        part->wait = *wait;
        struct store_record record = record_of_part(slices, wait);
        store_hold(slices->origins->writer, &part->hold, &record);
        return;
    }
    ingest_wait_free(&slices->wait);
    slices->wait = *wait;
    if (slices->hold && slices->open_sleep.time_ns == wait->facts.since_ns)
        ingest_slices_open_sleep(slices, &(struct wire_slice){.time_ns = wait->facts.since_ns,
                                                              .stack = slices->open_sleep.stack});
}

void ingest_slices_add_run(struct ingest_slices *slices, const struct wire_run *run)
{
    struct store_record record = {
        .type = STORE_RUN,
        .pid = slices->pid,
        .tid = slices->tid,
        .time_ns = run->time_ns,
        .duration_ns = run->duration_ns,
        .values[STORE_RUN_CPU_NS] = run->cpu_ns,
        .values[STORE_RUN_CONTINUES] = run->continues != 0,
        .values[STORE_RUN_SLEPT_NS] = run->slept_ns,
        .values[STORE_RUN_SLEEPS] = run->sleeps,
    };
    store_append(slices->origins->writer, &record);
}

void ingest_slices_open_sleep(struct ingest_slices *slices, const struct wire_slice *sleep)
{
    struct store_frame label;

    slices->open_sleep = (struct wire_slice){
        .time_ns = sleep->time_ns, .state = WIRE_STATE_IDLE, .stack = sleep->stack, .suspended = 1};
    struct store_record record = record_of(slices, &slices->open_sleep, &label);
    store_hold(slices->origins->writer, &slices->hold, &record);
}

void ingest_slices_end_sleep(struct ingest_slices *slices, uint64_t end_ns)
{
    struct wire_slice *sleep = &slices->open_sleep;

    end_parts(slices, end_ns);
    if (!slices->hold)
        return;
    sleep->duration_ns = end_ns > sleep->time_ns ? end_ns - sleep->time_ns : 0;
    ingest_slices_add(slices, sleep);
}

void ingest_slices_drop_sleep(struct ingest_slices *slices)
{
    end_parts(slices, 0);
    store_release(slices->origins->writer, &slices->hold);
}

void ingest_slices_free(struct ingest_slices *slices)
{
    ingest_slices_drop_sleep(slices);
    ingest_wait_free(&slices->wait);
    ingest_stack_free(&slices->sample_stack);
    ingest_stack_free(&slices->sleep_stack);
    ingest_sleep_free(&slices->sleep);
}
