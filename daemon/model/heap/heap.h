/* The heap in a model: the three answers for each site, and for each process. */
#ifndef PROFD_MODEL_HEAP_HEAP_H
#define PROFD_MODEL_HEAP_HEAP_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "daemon/base/vec.h"

enum heap_answer {
    HEAP_LIVE,      /* at the end of the window, or of the process if that is earlier */
    HEAP_PEAK,      /* when its process had the most */
    HEAP_ALLOCATED, /* in the window, freed or not */
    HEAP_ANSWERS
};

struct heap_estimate {
    uint64_t bytes;
    double blocks;
    double variance; /* of the bytes */
};

static inline void heap_estimate_add(struct heap_estimate *sum, struct heap_estimate part)
{
    sum->bytes += part.bytes;
    sum->blocks += part.blocks;
    sum->variance += part.variance;
}

/* One standard error. */
static inline double heap_estimate_error(struct heap_estimate estimate)
{
    return sqrt(estimate.variance);
}

/* From this time on, a site has so much live. It allocated so much since the step before. */
struct heap_step {
    uint64_t time_ns, live_bytes, allocated_bytes;
};

/* What one thread allocated under one stack. */
struct model_heap_site {
    uint32_t stack;
    struct heap_estimate answers[HEAP_ANSWERS];
    VEC(struct heap_step) steps; /* by time; merged in a long window */
};

struct model_heap_sites {
    struct model_heap_site *items;
    size_t count, capacity;
};

/* Of a process. The counts are since its sampling began. */
struct model_heap {
    uint64_t interval; /* 0 if it was not sampled */
    uint64_t peak_ns;
    uint64_t samples, samples_lost, frees_lost, frees_unseen;
    uint64_t late_ns; /* if not 0: blocks from before this time are not known */
};

#endif
