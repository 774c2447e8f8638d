/*
 * A thread has a timer on each CPU, and each starts from zero. So one that lives for a period or
 * two on each is never sampled. While such threads do much of the work, the period is shorter.
 */
#ifndef PROFD_ENGINES_PERF_PACE_H
#define PROFD_ENGINES_PERF_PACE_H

#include "client/tasks/tasks.h"

struct perf_pace {
    bool is_quick;
    unsigned quicker_by;
    uint64_t cpu_ns, too_short_ns; /* the totals when it last decided */
};

/* The period that suits the threads that have ended lately. */
uint64_t perf_pace_period_ns(struct perf_pace *pace, const struct tasks *tasks);

#endif
