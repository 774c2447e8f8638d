/* Walks back from the end of a window, through whoever each thread was waiting for. */
#ifndef PROFD_MODEL_CRITICAL_PATH_H
#define PROFD_MODEL_CRITICAL_PATH_H

#include "daemon/model/tasks.h"

struct critical_span {
    uint64_t from_ns, to_ns;
    struct model_task task;
    /* Changes where the path passes on for good, and not where it visits the holder of a lock. */
    uint32_t leg;
};

struct critical_path {
    struct critical_span *items; /* latest first; they do not overlap */
    size_t count, capacity;
};

/* Free it with vec_free. */
struct critical_path critical_path_new(const struct model *model, const struct task_index *index);

#endif
