/* Collects each process's memory, CPU and named counters, within a bound on memory. */
#ifndef PROFD_MODEL_TRACKS_H
#define PROFD_MODEL_TRACKS_H

#include "daemon/model/model.h"
#include "daemon/model/texts.h"

enum {
    TRACKS_NAMED_MAX = MODEL_ROWS_MAX
};

/* One track of one pid. */
struct series {
    uint32_t pid;
    struct model_track track;
    uint64_t seen, stride;
    struct model_point earlier; /* the level as the window began; on the log's clock, or 0 */
    bool last_is_extra;         /* the last point is off the stride, and gives way to the next */
};

struct tracks {
    struct window window;
    struct texts *texts;
    VEC(struct series) series;
    struct map series_of;
    uint64_t seen, kept; /* points */
    size_t named;
    bool overflowed; /* counters were left out, as a sum of their levels would mean nothing */
};

/* A USAGE or a COUNTER. One that began before the window sets the level at its start. */
void tracks_add(struct tracks *tracks, const struct store_event *event);
/* Puts the points in order of time. */
void tracks_finish(struct tracks *tracks);
void tracks_free(struct tracks *tracks);

#endif
