/* Collects each thread's slices in order, within a bound on memory. */
#ifndef PROFD_MODEL_SLICES_H
#define PROFD_MODEL_SLICES_H

#include "daemon/model/markers.h"

struct thread_slices {
    struct thread_id id;
    struct model_slices list;
    struct model_slices handovers; /* each gives the rest of a sleep another cause */
    bool unsorted;
    VEC(struct store_event) open_sleeps;
    uint64_t straddler_ns; /* the last true start of a slice that the window cuts */
};

struct slices {
    struct window window;
    const struct model *model;
    struct markers *markers; /* takes each whole sleep */
    size_t max_count;
    uint64_t interval_ns;
    uint64_t grain_ns; /* starts as the interval, and doubles whenever there are too many */
    uint64_t seen;
    size_t count, handover_count;
    VEC(struct thread_slices) threads; /* by number */
};

/* A SLICE or a HANDOVER, with a stack, a valid state and its cause. */
void slices_add(struct slices *slices, struct thread_id thread, const struct store_event *event);
void slices_finish(struct slices *slices);

/* Once finished: by start. */
struct model_slices slices_take(struct slices *slices, struct thread_id thread);
void slices_free(struct slices *slices);

#endif
