/* What the files that make a report share. */
#ifndef PROFD_REPORT_SECTION_H
#define PROFD_REPORT_SECTION_H

#include "daemon/model/names.h"
#include "daemon/report/report.h"

struct report_thread {
    const struct model_process *process;
    const struct model_thread *thread;
};

struct report_threads {
    struct report_thread *items;
    size_t count, capacity;
};

/* Most CPU first. Free it with vec_free. */
struct report_threads report_threads_new(const struct model *model);

/* {pid, tid, name, process} */
json_t *report_thread_new(const struct model *model, const struct report_thread *thread);

/* A path as an array of names, and as one line. */
json_t *report_stack_new(const struct names *names, uint32_t path);
json_t *report_where_new(const struct names *names, uint32_t path);

json_t *report_functions_new(struct names *names, size_t top);
json_t *report_sleeps_new(struct names *names, size_t top);
json_t *report_locks_new(struct names *names, size_t top);

/* The members of `states`, by enum wire_state. */
extern const char *const report_state_keys[WIRE_STATE_COUNT];

/* A member of a report's object; 0 or "" if it is missing. */
static inline double report_number(json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline const char *report_text(json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

#endif
