/* The figures of several runs, as JSON and as a table. */
#ifndef PROFD_REPORT_STAT_REPORT_H
#define PROFD_REPORT_STAT_REPORT_H

#include <stdio.h>

#include "daemon/model/stat_checks.h"

/* docs/zones.md describes it. The zones come longest first. */
json_t *stat_report_new(const struct stat_runs *stat);

/* All but the warnings. */
void stat_report_print(const json_t *report, FILE *out);

#endif
