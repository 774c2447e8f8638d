/* Works out the heap's answers for a window, in one pass and in bounded memory. */
#ifndef PROFD_MODEL_HEAP_COLLECTOR_H
#define PROFD_MODEL_HEAP_COLLECTOR_H

#include "daemon/model/lives.h"

/* Set the first two in a zeroed one. */
struct heap_collector {
    struct window window;
    bool ends_blocks; /* with their process */
    VEC(struct heap_program) programs;
    struct map program_of;
    VEC(struct heap_place) places;
    VEC(struct store_event) open; /* these come in no order, and so wait until the end */
    size_t step_count, point_count;
    uint64_t grain_ns; /* steps within one are merged */
    bool overflowed;
};

/* A HEAP or a HEAP_SITE. */
void heap_collector_add(struct heap_collector *collector, struct store_tables *tables,
                        const struct store_event *event);

/* Gives the model's processes their figures and tracks, and their threads their sites. */
void heap_collector_finish(struct heap_collector *collector, struct model *model);
void heap_collector_free(struct heap_collector *collector);

#endif
