/* What the viewer's two formats have in common. */
#ifndef PROFD_EXPORT_VIEW_H
#define PROFD_EXPORT_VIEW_H

#include "daemon/export/job.h"
#include "daemon/export/tree.h"
#include "daemon/export/view_markers.h"

enum {
    VIEW_GECKO_VERSION = 36,
    VIEW_TID_SIZE = 48,
};

/* A thread, as the viewer shows it. */
struct view_thread {
    const struct model_process *process;
    const struct model_thread *thread; /* an empty one stands in for a missing main thread */
    bool main;
    bool visible, selected; /* on the first screen */
    bool quiet;             /* left to itself, the viewer might hide it */
    bool holder;            /* of a lock that another waited for */
};

struct view {
    const struct export *export;
    const struct model *model;
    struct output *output;
    struct names *names; /* NULL where the viewer does the naming */
    struct colors colors;
    struct tree tree;
    VEC(struct view_thread) threads; /* each process's main thread, and then its others */

    /* Of the thread that was last entered. */
    struct rows rows;
    struct view_markers markers;
};

void view_begin(struct view *view, const struct export *export, struct output *output, bool named);
void view_end(struct view *view);

/* Makes its rows and markers. False if the export has been stopped. */
bool view_enter(struct view *view, const struct view_thread *shown);

/* The members that both formats have. */
json_t *view_meta_new(const struct view *view);
json_t *view_thread_new(const struct view *view, const struct view_thread *shown);
json_t *view_lib_new(const struct view *view, uint32_t origin);

json_t *view_shutdown_new(const struct model_process *process);

/* As JSON, for the stacks of its markers. */
void view_tid_text(const struct view_thread *shown, char text[VIEW_TID_SIZE]);

/* schema/markers.json, which is in the processed format's form. */
json_t *view_schemas_new(void);

#endif
