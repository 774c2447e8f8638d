/* Chooses what the viewer's first screen shows. */
#ifndef PROFD_EXPORT_VIEW_CHOICE_H
#define PROFD_EXPORT_VIEW_CHOICE_H

#include "daemon/export/view.h"

/* Sets `visible`, `selected`, `quiet` and `holder` in each of the view's threads. */
void view_choose_threads(struct view *view);

/* Whether to show every thread, where the price is that the first one is selected. */
bool view_needs_all_threads(const struct view *view);

/* Among many processes, tracks of memory and CPU for each brief one would bury the threads. */
bool view_shows_usage(const struct model *model, const struct model_process *process);

/* The command, the quality and the first warning: the one line that is always in sight. */
json_t *view_title_new(const struct view *view);

#endif
