/* What a profile can be weighed by. Exporters, reports and diffs all read this one table. */
#ifndef PROFD_MODEL_METRICS_H
#define PROFD_MODEL_METRICS_H

#include "daemon/base/units.h"
#include "daemon/model/model.h"

struct metric_sample {
    uint64_t value;   /* in the metric's unit */
    uint64_t time_ns; /* when it was taken */
    uint32_t stack;
    uint8_t state;        /* of its thread: enum wire_state */
    uint8_t wait;         /* of a sleep: enum wait_kind */
    uint64_t catch_value; /* of pooled time: about all that its catch got; else 0 */
};

struct metric_unit {
    const char *name;   /* as pprof has it */
    const char *suffix; /* of JSON keys, whose numbers are values divided by `scale` */
    double scale;
    struct units_text (*text)(uint64_t value);
};

extern const struct metric_unit metric_nanoseconds, metric_bytes, metric_count;

struct metric {
    const char *name;
    const struct metric_unit *unit;
    /* Gives a thread's samples in order of time. *cursor starts at 0. False after the last. */
    bool (*next)(const struct metric *metric, const struct model_thread *thread, size_t *cursor,
                 struct metric_sample *sample);
    unsigned states;         /* for one that is made of slices: a bit for each state that counts */
    const char *ranking;     /* the report's member that ranks functions by it; NULL for none */
    const char *words;       /* for a title */
    const char *pprof_type;  /* of one of the heap's, which pprof has a usual name for; else NULL */
    enum heap_answer answer; /* likewise */
};

/* The others follow these, and a row of zeros ends them. */
enum {
    METRIC_CPU,
    METRIC_WALL,
    METRIC_LOCK,
    METRIC_HEAP, /* the bytes of each enum heap_answer */
};
extern const struct metric metrics[];

/* By its name, in any case. -EINVAL lists them. */
int metric_parse(const char *text, const struct metric **metric, struct error *error);

static inline bool metric_is_of_heap(const struct metric *metric)
{
    return metric->pprof_type;
}

/* -EINVAL if the recording was made without what the metric needs. Takes NULL for the default. */
int metric_check(const struct metric *metric, const struct model *model, struct error *error);

#define metric_each(sample, metric, thread)                                                        \
    for (size_t cursor = 0, once = 1; once; once = 0)                                              \
        for (struct metric_sample sample; (metric)->next(metric, thread, &cursor, &(sample));)

#endif
