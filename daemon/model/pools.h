/*
 * Some time is measured exactly but has no stack: that in the kernel, and that in sleeps too short
 * to be read. It is pooled for each thread, and shared among the stacks that were caught in such
 * time, as far as they can account for it. The rest keeps its label.
 */
#ifndef PROFD_MODEL_POOLS_H
#define PROFD_MODEL_POOLS_H

#include "daemon/base/map.h"
#include "daemon/store/reader.h"

struct pools {
    /* Gets each piece of pooled time in the end: a fill, whose cause is already a number. */
    void (*on_slice)(void *context, struct store_event *slice);
    void *context;
    struct map by_thread;
    size_t held; /* slices in all pools */
};

/* False unless the slice is pooled time. */
bool pools_add_time(struct pools *pools, const struct store_event *slice);

/* Takes a slice that stands for pooled time, once its cause is a number. */
void pools_add_catch(struct pools *pools, const struct store_event *slice);

/* Gives out all that is held. */
void pools_flush(struct pools *pools);

#endif
