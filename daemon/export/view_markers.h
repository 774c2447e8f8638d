/* The markers of one thread, as the viewer has them. */
#ifndef PROFD_EXPORT_VIEW_MARKERS_H
#define PROFD_EXPORT_VIEW_MARKERS_H

#include "daemon/export/output.h"
#include "daemon/model/tally.h"

/* The states are the first categories, and those of zones follow these. */
enum view_category {
    VIEW_OTHER = WIRE_STATE_COUNT,
    VIEW_THREAD,
    VIEW_PROCESSES,
    VIEW_NESTED,
    VIEW_ZONE,
};

enum view_phase {
    VIEW_INSTANT = 0,
    VIEW_INTERVAL = 1,
    VIEW_BEGUN = 2,
};

struct view_marker {
    const char *name;
    uint64_t start_ns, end_ns;
    enum view_phase phase;
    unsigned category;
    const struct model_marker *source; /* its payload comes from one of these four */
    const struct model_marker *nested;
    const struct model_point *point;
    json_t *payload;
};

/* A vector: the vec_* macros apply. */
struct view_markers {
    struct view_marker *items;
    size_t count, capacity;
    const struct model *model;
    struct tally zone_categories; /* of all threads, by name */
    struct map thread_names;      /* by tid */
};

void view_markers_begin(struct view_markers *markers, const struct model *model);
void view_markers_end(struct view_markers *markers);

/* Replaces the list with a thread's own. The next three add to it. */
void view_markers_list(struct view_markers *markers, const struct model_thread *thread);
/* Its quality, warnings, notes, gaps, triggers and processes. `thinned` may be NULL. */
void view_markers_add_recording(struct view_markers *markers, const char *thinned);
void view_markers_add_ending(struct view_markers *markers, const struct model_process *process);
/* Each level of each named counter, for as long as it lasted. */
void view_markers_add_levels(struct view_markers *markers, const struct model_process *process);

/* Writes the members of its payload, but for the stack. */
void view_markers_write_payload(const struct view_markers *markers,
                                const struct view_marker *marker, struct output *output);

#endif
