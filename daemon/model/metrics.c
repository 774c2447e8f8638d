/* What a profile can be weighed by. */
#include "daemon/model/metrics.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "daemon/base/text.h"

const struct metric_unit metric_nanoseconds = {"nanoseconds", "ms", 1e6, units_duration_text};
const struct metric_unit metric_bytes = {"bytes", "bytes", 1, units_size_text};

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
        *sample = (struct metric_sample){slice->duration_ns, slice->start_ns + offset_ns,
                                         slice->stack, slice->state, slice->wait};
        return true;
    }
    return false;
}

#define TIME_IN(state_bits) .unit = &metric_nanoseconds, .next = next_slice, .states = (state_bits)

const struct metric metrics[] = {
    [METRIC_CPU] = {"cpu", TIME_IN(1 << WIRE_STATE_USER | 1 << WIRE_STATE_KERNEL),
                    .ranking = "functions", .words = "CPU time"},
    [METRIC_WALL] = {"wall", TIME_IN((1 << WIRE_STATE_COUNT) - 1), .words = "wall time"},
    {"lock", TIME_IN(1 << WIRE_STATE_LOCK), .words = "time in waits for locks"},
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
