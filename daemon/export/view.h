/* What the viewer's two formats have in common. */
#ifndef PROFD_EXPORT_VIEW_H
#define PROFD_EXPORT_VIEW_H

#include "daemon/export/job.h"
#include "daemon/export/tree.h"

enum {
    VIEW_GECKO_VERSION = 36,
    VIEW_TID_SIZE = 48,
};

/* The states are the first categories, and those of zones follow these. */
enum view_category {
    VIEW_OTHER = WIRE_STATE_COUNT,
    VIEW_THREAD,
    VIEW_ZONE,
};

/* A track in the viewer. */
struct view_lane {
    const struct model_process *process;
    const struct model_thread *thread; /* an empty one stands in for a missing main thread */
    bool main;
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
    const struct model_marker *source; /* its payload comes from one of these three */
    const struct model_point *point;
    json_t *payload;
};

struct view {
    const struct export *export;
    const struct model *model;
    struct output *output;
    struct names *names; /* NULL where the viewer does the naming */
    struct tree tree;
    VEC(struct view_lane) lanes; /* each process's main lane, and then its others */
    struct tally zone_categories;

    /* Of the lane that was last entered. */
    struct rows rows;
    VEC(struct view_marker) markers;
};

void view_begin(struct view *view, const struct export *export, struct output *output, bool named);
void view_end(struct view *view);

/* Makes its rows and markers. False if the export has been stopped. */
bool view_enter(struct view *view, const struct view_lane *lane);

/* The members that both formats have. */
json_t *view_meta_new(const struct view *view);
json_t *view_thread_new(const struct view *view, const struct view_lane *lane);
json_t *view_lib_new(const struct view *view, uint32_t origin);
json_t *view_counter_new(const struct view *view, const struct model_track *track);

json_t *view_shutdown_new(const struct model_process *process);

/* As JSON, for the stacks of its markers. */
void view_tid_text(const struct view_lane *lane, char text[VIEW_TID_SIZE]);

/* schema/markers.json, which is in the processed format's form. */
json_t *view_schemas_new(void);

/*
 * The viewer wants changes, and ignores the first. So row 0 is nothing, just before the first
 * point, and row i is the change up to point i - 1.
 */
struct model_point view_counter_row(const struct model_track *track, size_t row);
void view_write_real(struct view *view, double value);

void view_list_markers(struct view *view, const struct view_lane *lane);
void view_clear_markers(struct view *view);

/* Writes the members of its payload, but for the stack. */
void view_write_payload(struct view *view, const struct view_marker *marker);

#endif
