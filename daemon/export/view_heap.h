/* A thread's heap as the allocations and frees that the viewer makes its trees from. */
#ifndef PROFD_EXPORT_VIEW_HEAP_H
#define PROFD_EXPORT_VIEW_HEAP_H

#include "daemon/export/view.h"

struct view_allocation {
    uint64_t time_ns;
    int64_t bytes;    /* below 0 for a free */
    uint32_t address; /* made up: it only pairs a free with its allocation */
    uint32_t stack;   /* of the allocation, for both */
};

/* By time. A vector: the vec_* macros apply. */
struct view_allocations {
    struct view_allocation *items;
    size_t count, capacity;
};

struct view_allocations view_allocations_new(const struct model *model,
                                             const struct model_thread *thread);

/* Gecko: rows of markers, after a comma if they follow others. `name` is a string's number. */
void view_heap_write_markers(struct view *view, const struct view_thread *shown, uint32_t name,
                             bool follows);
/* Processed: the thread's member "nativeAllocations" after a comma, if it has any. */
void view_heap_write_table(struct view *view, const struct view_thread *shown);

#endif
