/* How far a profile can be trusted, and what to say when its figures are poor. */
#ifndef PROFD_MODEL_QUALITY_H
#define PROFD_MODEL_QUALITY_H

#include <jansson.h>

#include "daemon/store/record.h"

struct quality {
    char engine[32]; /* "perf", "timer" or "poll"; several are joined by '+' */
    uint64_t interval_ns;
    uint64_t duration_ns;
    uint64_t figures[STORE_QUALITY_COUNT]; /* by enum store_figure */
    uint64_t running_samples;              /* of running threads */
    uint64_t sampled_ns;                   /* the CPU time that those stand for */
    uint64_t running_ns;                   /* all User and Kernel time */
    uint64_t unsampled_ns;                 /* the part of it under [not sampled] or [lost] */
    uint64_t gap_ns;                       /* in which nothing was recorded */
};

/* Samples for each second of the CPU time that they stand for; 0 if there are none. */
double quality_rate_hz(const struct quality *quality);

/* An object of figures, with times in milliseconds. */
json_t *quality_json_new(const struct quality *quality);

/* An array with one sentence for each figure that is poor. Empty if all is well. */
json_t *quality_warnings_new(const struct quality *quality);

#endif
