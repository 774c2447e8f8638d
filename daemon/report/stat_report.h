/* The figures of several runs, as JSON and as a table. */
#ifndef PROFD_REPORT_STAT_REPORT_H
#define PROFD_REPORT_STAT_REPORT_H

#include <stdio.h>

#include "daemon/model/stat_checks.h"

/* docs/zones.md describes it. `reports` is an array, with a whole report of each sampled run. */
json_t *stat_report_new(const struct stat_runs *stat, json_t *reports);

/* All but the warnings. */
void stat_report_print(const json_t *report, FILE *out);

#endif
