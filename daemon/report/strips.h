/* Each thread's states over time, small enough for a page to draw. */
#ifndef PROFD_REPORT_STRIPS_H
#define PROFD_REPORT_STRIPS_H

#include "daemon/model/model.h"

enum {
    REPORT_STRIP_COLUMNS_MAX = 2000
};

/* For the `max_threads` with the most CPU. docs/formats.md describes it. */
json_t *report_strips_new(const struct model *model, size_t columns, size_t max_threads);

#endif
