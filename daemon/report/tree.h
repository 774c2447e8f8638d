/* The call tree, which a report has only when it is asked for. */
#ifndef PROFD_REPORT_TREE_H
#define PROFD_REPORT_TREE_H

#include "daemon/report/section.h"

/* The report's `tree`: the heaviest calls, a few for each of `top`. */
json_t *report_tree_new(const struct report_input *input, const struct metric *metric);

/* The report's heading, its tree and its quality. */
void report_tree_print(json_t *report, size_t top, FILE *out);

#endif
