/* A process's memory and CPU, as the viewer's counters. */
#ifndef PROFD_EXPORT_VIEW_COUNTERS_H
#define PROFD_EXPORT_VIEW_COUNTERS_H

#include <jansson.h>

#include "daemon/model/model.h"

/* A vector of rows, each with the change since the row before in place of a level. */
struct view_counter {
    struct model_point *items;
    size_t count, capacity;
};

/*
 * Replaces the rows with those of a track. False if it is not shown as a counter: a named one is a
 * graph of markers, as the viewer would round a counter's level, and shift it when zoomed.
 */
bool view_counter_make(struct view_counter *rows, const struct model *model,
                       const struct model_process *process, const struct model_track *track);

/* The members that both formats have. */
json_t *view_counter_new(const struct model_track *track);

#endif
