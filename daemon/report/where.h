/* A stack, as a report shows it. */
#ifndef PROFD_REPORT_WHERE_H
#define PROFD_REPORT_WHERE_H

#include "daemon/model/names.h"

/* A path as an array of names, leaf first. */
json_t *report_stack_new(const struct names *names, uint32_t path);
/* The same as one line, with short names and without the plumbing of libraries. */
json_t *report_where_new(const struct names *names, uint32_t path);

#endif
