/* Which stacks grew a process's resident memory: each rise goes to the page faults of its time. */
#ifndef PROFD_MODEL_HEAP_GROWTH_H
#define PROFD_MODEL_HEAP_GROWTH_H

#include "daemon/model/model.h"
#include "daemon/model/tally.h"

/* NULL if its resident memory was never read. */
const struct model_track *growth_resident_track(const struct model_process *process);

/* Adds bytes by the stack that faulted, and under 0 those for which no fault was caught. */
void growth_add(struct tally *bytes, const struct model *model,
                const struct model_process *process);

#endif
