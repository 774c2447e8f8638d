/* Rounds a thread's samples to whole steps, so that no state and no stack is off by a whole one. */
#ifndef PROFD_MODEL_ROUNDING_H
#define PROFD_MODEL_ROUNDING_H

#include "daemon/model/metrics.h"
#include "daemon/model/tally.h"

struct rounding {
    uint64_t step;
    struct tally carried; /* by stack and state */
};

/* Threads with different seeds round differently, so that many short ones add up too. */
void rounding_begin(struct rounding *rounding, const struct metric *metric,
                    const struct model_thread *thread, uint64_t step, uint32_t seed);

/* The steps that a sample gets. Call it once for each, in order. */
uint64_t rounding_next(struct rounding *rounding, uint32_t stack, enum wire_state state,
                       uint64_t value);

void rounding_end(struct rounding *rounding);

#endif
