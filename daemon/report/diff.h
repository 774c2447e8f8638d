/* What changed between two reports, matched by name so that it holds across rebuilds. */
#ifndef PROFD_REPORT_DIFF_H
#define PROFD_REPORT_DIFF_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/*
 * The reports should be whole. Each list of the result has the `top` greatest changes, of time or,
 * for recordings of unequal length, of share. docs/formats.md describes it.
 */
json_t *diff_json_new(json_t *before, json_t *after, bool by_share, size_t top);

/* That JSON as text within 100 columns, safe for a terminal. */
void diff_print(json_t *diff, FILE *out);

#endif
