/* Sums the zones of each name, or the waits for each lock, before any is thinned. */
#ifndef PROFD_MODEL_TOTALS_H
#define PROFD_MODEL_TOTALS_H

#include "daemon/model/lives.h"

/* Whether a thread is left out is known only at the end, so each has sums of its own. */
struct totals_part {
    struct model_total total;
    uint32_t thread; /* its number plus one; 0 once threads have been merged */
};

struct totals {
    const struct lives *lives;
    uint32_t other; /* the name of the row for what does not fit */
    VEC(struct totals_part) parts;
    struct map places;
    bool merged_early; /* before it was known which threads are left out */
    bool overflowed;   /* a row may lack what came before it was first kept */
};

/* A ZONE or a LOCK_WAIT that touches the window. */
void totals_add(struct totals *totals, struct thread_id thread, const struct store_event *event);
void totals_mark_texts(const struct totals *totals, struct texts *texts);

/* Once the lives are joined: longest first, without the threads that are skipped. */
struct model_totals totals_ranked_new(struct totals *totals);
void totals_free(struct totals *totals);

#endif
