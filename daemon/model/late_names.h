/* Gives a process's unknown frames the names that its JIT wrote down afterwards. */
#ifndef PROFD_MODEL_LATE_NAMES_H
#define PROFD_MODEL_LATE_NAMES_H

#include "daemon/model/model.h"

/* A zeroed one is empty. */
struct late_names {
    struct map by_pid; /* each a map from address to string */
};

void late_names_add(struct late_names *names, uint32_t pid, uint64_t address, uint32_t name);
void late_names_apply(const struct late_names *names, struct store_tables *tables,
                      struct model_process *process);
void late_names_free(struct late_names *names);

#endif
