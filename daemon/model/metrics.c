/* What a profile can be weighed by. */
#include "daemon/model/metrics.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "daemon/base/text.h"

const struct metric_unit metric_nanoseconds = {"nanoseconds", "ms", 1e6, units_duration_text};
const struct metric_unit metric_bytes = {"bytes", "bytes", 1, units_size_text};

static struct units_text count_text(uint64_t count)
{
    struct units_text text;
    snprintf(text.text, sizeof text.text, "%" PRIu64, count);
    return text;
}

const struct metric_unit metric_count = {"count", "count", 1, count_text};

static bool next_slice(const struct metric *metric, const struct model_thread *thread,
                       size_t *cursor, struct metric_sample *sample)
{
    while (*cursor < thread->slices.count) {
        const struct model_slice *slice = &thread->slices.items[(*cursor)++];
        if (!(metric->states >> slice->state & 1))
            continue;
        /* A running thread is sampled at the end of the time that the sample stands for. */
        uint64_t offset_ns =
            model_state_is_running(slice->state) ? slice->duration_ns - 1 : slice->duration_ns / 2;
        *sample = (struct metric_sample){
            slice->duration_ns, slice->start_ns + offset_ns,
            slice->stack,       slice->state,
            slice->wait,        slice->catch_bits ? 750ull << slice->catch_bits : 0};
        return true;
    }
    return false;
}

/* A site has no one time, so it lies in no zone. */
static bool next_site(const struct metric *metric, const struct model_thread *thread,
                      size_t *cursor, struct metric_sample *sample)
{
    while (*cursor < thread->heap.count) {
        const struct model_heap_site *site = &thread->heap.items[(*cursor)++];
        struct heap_estimate estimate = site->answers[metric->answer];
        *sample = (struct metric_sample){.value = metric->unit == &metric_bytes
                                                      ? estimate.bytes
                                                      : (uint64_t)llround(estimate.blocks),
                                         .time_ns = UINT64_MAX,
                                         .stack = site->stack};
        if (sample->value)
            return true;
    }
    return false;
}

#define HEAP_IN(its_unit, its_answer, type)                                                        \
    .unit = &(its_unit), .next = next_site, .answer = (its_answer), .pprof_type = (type)
#define TIME_IN(state_bits) .unit = &metric_nanoseconds, .next = next_slice, .states = (state_bits)

const struct metric metrics[] = {
    [METRIC_CPU] = {"cpu", TIME_IN(1 << WIRE_STATE_USER | 1 << WIRE_STATE_KERNEL),
                    .ranking = "functions", .words = "CPU time"},
    [METRIC_WALL] = {"wall", TIME_IN((1 << WIRE_STATE_COUNT) - 1), .words = "wall time"},
    [METRIC_LOCK] = {"lock", TIME_IN(1 << WIRE_STATE_LOCK), .words = "time in waits for locks"},
    [METRIC_HEAP] = {"heap-live", HEAP_IN(metric_bytes, HEAP_LIVE, "inuse_space"),
                     .words = "live heap"},
    {"heap-peak", HEAP_IN(metric_bytes, HEAP_PEAK, "peak_space"), .words = "heap at the peak"},
    {"heap-allocated", HEAP_IN(metric_bytes, HEAP_ALLOCATED, "alloc_space"),
     .words = "bytes allocated"},
    {"heap-live-blocks", HEAP_IN(metric_count, HEAP_LIVE, "inuse_objects"), .words = "live blocks"},
    {"heap-allocated-blocks", HEAP_IN(metric_count, HEAP_ALLOCATED, "alloc_objects"),
     .words = "blocks allocated"},
    {0},
};

int metric_parse(const char *text, const struct metric **metric, struct error *error)
{
    char *name = text_trimmed_new(text);

    *metric = NULL;
    error_format(error, "there is no such metric; use");
    for (const struct metric *each = metrics; each->name; each++) {
        size_t used = strlen(error->text);
        snprintf(error->text + used, sizeof error->text - used, "%s %s",
                 each == metrics ? ""
                 : each[1].name  ? ","
                                 : " or",
                 each->name);
        if (strcasecmp(each->name, name) == 0)
            *metric = each;
    }
    free(name);
    return *metric ? 0 : -EINVAL;
}

int metric_check(const struct metric *metric, const struct model *model, struct error *error)
{
    if (metric && metric_is_of_heap(metric) && !model_has_heap(model))
        return error_set(error, -EINVAL,
                         "recording %s has no heap samples here; record with --heap, or set "
                         "PROFD_HEAP=on",
                         model->meta.id);
    return 0;
}
