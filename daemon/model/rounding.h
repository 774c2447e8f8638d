/* Rounds a thread's slices to whole steps, so that no state and no stack is off by a whole one. */
#ifndef PROFD_MODEL_ROUNDING_H
#define PROFD_MODEL_ROUNDING_H

#include "daemon/model/model.h"
#include "daemon/model/tally.h"

struct rounding {
    uint64_t step_ns;
    struct tally carried; /* by stack and state */
};

/* Threads with different seeds round differently, so that many short ones add up too. */
void rounding_begin(struct rounding *rounding, const struct model_slices *slices, uint64_t step_ns,
                    uint32_t seed);

/* The steps that a slice gets. Call it once for each, in order. */
uint64_t rounding_next(struct rounding *rounding, const struct model_slice *slice);

void rounding_end(struct rounding *rounding);

#endif
