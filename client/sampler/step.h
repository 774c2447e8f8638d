/* One turn of the sampler: what it gathers, when it sends, and how long it may then sleep. */
#ifndef PROFD_SAMPLER_STEP_H
#define PROFD_SAMPLER_STEP_H

#include "client/tasks/tasks.h"

struct steps {
    struct tasks *tasks;
    uint64_t publish_due_ns, usage_due_ns, quality_due_ns, announce_due_ns;
    uint64_t own_cpu_base_ns;
    uint64_t connected_ns, lost_while_connected; /* as of the last step with a daemon */
};

/* Gathers and sends. Returns the time until the next is due. */
uint64_t step_take(struct steps *steps, enum step_kind kind);

/* Brings every ledger up to now. Returns when that is next due. */
uint64_t step_gather(struct steps *steps, enum step_kind kind);

void step_put_quality(struct steps *steps, uint64_t now_ns, enum stream_rank rank);

/* For a daemon that may have missed some of the processes, threads and mappings. */
void step_announce_all(struct steps *steps, uint64_t now_ns);

#endif
