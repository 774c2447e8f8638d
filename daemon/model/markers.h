/* Collects each thread's markers, as store_marker_kind describes them, within a bound on memory. */
#ifndef PROFD_MODEL_MARKERS_H
#define PROFD_MODEL_MARKERS_H

#include "daemon/model/lives.h"
#include "daemon/model/texts.h"
#include "daemon/model/thinning.h"

struct thread_markers {
    uint32_t tid;
    struct model_markers list;
    struct model_marker run; /* still growing, if it has a duration */
};

struct markers {
    struct window window;
    size_t max_count;
    uint64_t seen, kept;
    VEC(struct thread_markers) threads; /* by number */
    struct thinning thinning;
};

void markers_add(struct markers *markers, struct thread_id thread, const struct store_event *event);
void markers_mark_texts(const struct markers *markers, struct texts *texts);
void markers_finish(struct markers *markers);
int markers_outer_first(const void *left, const void *right); /* for vec_sort */

/* Once finished: by start, outer ones first. */
struct model_markers markers_take(struct markers *markers, struct thread_id thread);
void markers_free(struct markers *markers);

#endif
