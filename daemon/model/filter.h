/* Narrows a model to some of its threads, or to the stacks through one function. */
#ifndef PROFD_MODEL_FILTER_H
#define PROFD_MODEL_FILTER_H

#include "daemon/model/lives.h"
#include "daemon/model/names.h"

/* Adds to a list of `threads` or `pids`, or sets `focus`. The error follows the option's name. */
int filter_add_thread(struct model_filter *filter, const char *text, struct error *error);
int filter_add_pid(struct model_filter *filter, const char *text, struct error *error);
int filter_set_focus(struct model_filter *filter, const char *text, struct error *error);

static inline bool filter_narrows(const struct model_filter *filter)
{
    return *filter->threads || *filter->pids || *filter->focus;
}

/* As "thread w*, pid 7, stacks through parse"; "" if it leaves all. */
char *filter_words_new(const struct model_filter *filter);

/*
 * Applies model->filter, and marks the threads that it leaves out as skipped among the lives.
 * -ERANGE if nothing is left, with a model that is whole all the same.
 */
int filter_apply(struct model *model, struct lives *lives, struct symbolizer *symbolizer,
                 struct error *error);

/* Stacks are known only afterwards, so this sums the waits again from those that are left. */
void filter_recount_locks(struct model *model);

/* By function: whether the model's focus names it. */
bool *filter_focused_new(const struct names *names);

#endif
