/* The few layouts of Intel's ITT that a collector needs, and the calls that this one answers. */
#ifndef PROFD_ITT_ITT_H
#define PROFD_ITT_ITT_H

#include "client/trace/events.h"

/* A caller may have made its first domains and strings itself, so only these fields are read. */
struct itt_domain {
    int enabled;
    const char *name;
    void *reserved[4];
};

struct itt_string {
    const char *text;
    void *reserved[4];
};

struct itt_id {
    uint64_t words[3];
};

enum itt_type {
    ITT_TYPE_U64 = 1,
    ITT_TYPE_S64,
    ITT_TYPE_U32,
    ITT_TYPE_S32,
    ITT_TYPE_U16,
    ITT_TYPE_S16,
    ITT_TYPE_FLOAT,
    ITT_TYPE_DOUBLE,
};

/* Each list ends with an empty entry. A name lacks the "__itt_" that opens them all. */
struct itt_call {
    const char *name;
    void (*function)(void);
};
/* clang-format off */
#define ITT_CALL(name, function) {(name), (void (*)(void))(function)}
/* clang-format on */

extern const struct itt_call itt_task_calls[], itt_span_calls[], itt_sync_calls[],
    itt_counter_calls[];

static inline const char *itt_domain_name(const struct itt_domain *domain)
{
    return domain ? domain->name : NULL;
}

static inline const char *itt_text(const struct itt_string *string)
{
    return string ? string->text : NULL;
}

/* One of an array of numbers. NaN for a type that is unknown. */
double itt_number(enum itt_type type, const void *numbers, size_t index);

#endif
