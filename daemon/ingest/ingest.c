/* The life of one recording's ingest, and its quality figures. */
#include "daemon/base/clock.h"
#include "daemon/ingest/rings.h"
#include "daemon/ingest/state.h"
#include "daemon/symbolize/kernel.h"

static struct store_origin *kept_origin(struct ingest *ingest, enum store_frame_kind kind,
                                        const char *name)
{
    struct store_origin *origin = store_origin_get(ingest->writer, kind, name, NULL);
    map_put_pointer(&ingest->origins, (uintptr_t)origin, origin);
    return origin;
}

struct ingest *ingest_new(struct store_writer *writer, struct shelf *shelf,
                          const struct ingest_options *options)
{
    struct ingest *ingest = memory_new(sizeof *ingest);
    ingest->writer = writer;
    ingest->shelf = shelf;
    if (options)
        ingest->options = *options;
    ingest->unwinder = unwinder_new();
    ingest->truncated = kept_origin(ingest, STORE_FRAME_LABEL, STORE_LABEL_TRUNCATED);
    ingest->guessed = kept_origin(ingest, STORE_FRAME_LABEL, STORE_LABEL_GUESSED);
    ingest->in_kernel = kept_origin(ingest, STORE_FRAME_LABEL, STORE_LABEL_KERNEL);
    ingest->not_sampled = kept_origin(ingest, STORE_FRAME_LABEL, STORE_LABEL_NOT_SAMPLED);
    ingest->lost = kept_origin(ingest, STORE_FRAME_LABEL, STORE_LABEL_LOST);
    ingest->unmapped = kept_origin(ingest, STORE_FRAME_UNKNOWN, "");
    ingest->rings = rings_new(ingest);
    return ingest;
}

static void append_figures(struct ingest *ingest)
{
    struct store_record record = {.type = STORE_QUALITY, .time_ns = ingest->time_ns};

    ingest->figures[STORE_QUALITY_TRUE_CPU_US] = ingest->true_cpu_ns / 1000;
    ingest->figures[STORE_QUALITY_SAMPLER_CPU_US] = ingest->sampler_cpu_ns / 1000;
    ingest->figures[STORE_QUALITY_INGEST_CPU_US] = ingest->own_cpu_ns / 1000;
    if (!ingest->time_ns || memcmp(ingest->figures, ingest->flushed, sizeof ingest->figures) == 0)
        return;
    for (size_t i = 0; i < STORE_QUALITY_COUNT; i++)
        record.values[i] = ingest->figures[i] - ingest->flushed[i];
    record.values[STORE_QUALITY_DEFAULT_RATE] = ingest->default_rate;
    record.texts[STORE_QUALITY_ENGINE] = store_engine_name(ingest->engine);
    memcpy(ingest->flushed, ingest->figures, sizeof ingest->flushed);
    store_append(ingest->writer, &record);
}

void ingest_free(struct ingest *ingest)
{
    if (!ingest)
        return;
    rings_poll(ingest->rings);
    ingest_processes_expire(ingest, UINT64_MAX);
    rings_free(ingest->rings);
    /* The last drain may have spoken of processes again. */
    ingest->rings = NULL;
    ingest_processes_expire(ingest, UINT64_MAX);
    append_figures(ingest);
    ingest_stacks_free(&ingest->scratch);
    map_each (entry, &ingest->origins)
        store_origin_release(entry->pointer);
    map_free(&ingest->origins);
    map_free(&ingest->wanted);
    map_free(&ingest->processes);
    map_free(&ingest->threads);
    vec_free(&ingest->samplers);
    kernel_symbols_free(ingest->kernel);
    unwinder_free(ingest->unwinder);
    free(ingest);
}

int ingest_poll(struct ingest *ingest)
{
    return rings_poll(ingest->rings);
}

void ingest_flush(struct ingest *ingest)
{
    map_free(&ingest->wanted);
    ingest_processes_expire(ingest, clock_ns(CLOCK_MONOTONIC));
    append_figures(ingest);
}

const uint64_t *ingest_figures(const struct ingest *ingest)
{
    return ingest->figures;
}

struct store_writer *ingest_writer(struct ingest *ingest)
{
    return ingest->writer;
}

const struct ingest_options *ingest_options(const struct ingest *ingest)
{
    return &ingest->options;
}

void ingest_count(struct ingest *ingest, enum store_figure figure, uint64_t more)
{
    ingest->figures[figure] += more;
}

void ingest_trigger(struct ingest *ingest, uint32_t pid, uint32_t tid, uint64_t time_ns,
                    uint64_t duration_ns, const char *reason)
{
    store_append(ingest->writer, &(struct store_record){.type = STORE_TRIGGER,
                                                        .pid = pid,
                                                        .tid = tid,
                                                        .time_ns = time_ns,
                                                        .duration_ns = duration_ns,
                                                        .texts[STORE_TRIGGER_REASON] = reason});
    if (ingest->options.on_trigger)
        ingest->options.on_trigger(ingest->options.context, time_ns, duration_ns, reason);
}
