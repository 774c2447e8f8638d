/* What changed between two sets of reports, and whether it fails a gate. */
#ifndef PROFD_REPORT_DIFF_H
#define PROFD_REPORT_DIFF_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    DIFF_BEFORE,
    DIFF_AFTER,
    DIFF_SIDES
};

struct diff_input {
    json_t *reports[DIFF_SIDES]; /* arrays of at least one whole report */
    size_t top;                  /* the most changes that a list may have */
    bool by_share;               /* for recordings of unequal length */
    bool gates;
    double fail_over; /* the growth that is then a regression, as 0.2 */
};

/* docs/ci.md describes it. */
json_t *diff_json_new(const struct diff_input *input);

/* The machine's speed after, over that before; 0 unless every recording has measured it. */
double diff_speed_ratio(json_t *diff);

/* That JSON as text that fits a terminal, and is safe for one. */
void diff_print(json_t *diff, FILE *out);

/* An entry of its `regressions`, as "function parse (+102%)". */
char *diff_regression_words_new(json_t *regression);

#endif
