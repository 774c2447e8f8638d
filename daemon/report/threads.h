/* The threads of a model, as reports list them. */
#ifndef PROFD_REPORT_THREADS_H
#define PROFD_REPORT_THREADS_H

#include "daemon/model/model.h"

struct report_thread {
    const struct model_process *process;
    const struct model_thread *thread;
};

struct report_thread_list {
    struct report_thread *items;
    size_t count, capacity;
};

/* Most CPU first. Free it with vec_free. */
struct report_thread_list report_thread_list_new(const struct model *model);

/* {pid, tid, name, process} */
json_t *report_thread_new(const struct model *model, const struct report_thread *thread);

/* The members of `states`, by enum wire_state. */
extern const char *const report_state_keys[WIRE_STATE_COUNT];

#endif
