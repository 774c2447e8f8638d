/* Answers that need no viewer. */
#ifndef PROFD_REPORT_REPORT_H
#define PROFD_REPORT_REPORT_H

#include "daemon/report/section.h"
#include "daemon/report/strips.h"

enum {
    REPORT_TOP_DEFAULT = 15
};

/* docs/formats.md describes it. Each ranking has at most `top` entries. */
json_t *report_json_new(const struct model *model, struct symbolizer *symbolizer, size_t top);

/* That JSON as text that fits a terminal, and is safe for one. */
void report_print(json_t *report, size_t top, FILE *out);

/* The lists that a diff compares. Free it with vec_free. */
struct report_rankings report_rankings_new(void);

#endif
