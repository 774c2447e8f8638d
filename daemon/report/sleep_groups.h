/* Sums a model's sleeps by stack, and ranks those first that held a thread up. */
#ifndef PROFD_REPORT_SLEEP_GROUPS_H
#define PROFD_REPORT_SLEEP_GROUPS_H

#include "daemon/report/section.h"

struct sleep_group {
    struct tally_entry total; /* by path, state and, if they are told apart by it, cause */
    uint64_t delay_ns;        /* the part that is not of threads that only ever idled */
    size_t threads;
    const struct model_slice *longest;
    struct model_task sleeper; /* of that one */
};

struct sleep_groups {
    struct sleep_group *items;
    size_t count, capacity;
};

/* By cause, it leaves out the sleeps that have none. Free it with vec_free. */
struct sleep_groups sleep_groups_new(const struct report_input *input, bool by_cause);

#endif
