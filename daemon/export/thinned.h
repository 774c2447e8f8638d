/* Says what was left out of a profile to keep it within its budget. */
#ifndef PROFD_EXPORT_THINNED_H
#define PROFD_EXPORT_THINNED_H

#include "daemon/export/rows.h"

/* A sentence on what loading, and the plan if there is one, left out. NULL if nothing. */
char *export_thinned_new(const struct model *model, const struct rows_plan *plan);

#endif
