/* Tables and paragraphs that fit a terminal, whatever the names in them. */
#ifndef PROFD_REPORT_TABLE_H
#define PROFD_REPORT_TABLE_H

#include <stdio.h>

#include "daemon/model/metrics.h"

enum {
    TABLE_COLUMNS_MAX = 12,
};

struct table {
    const char *title;
    /*
     * For each column: 'r' to the right, or to the left 'l' for text, 'f' for a function and 'p'
     * for a path. To fit a terminal, text loses its end, a function first its arguments, and a path
     * its start. Anywhere else nothing is cut or wrapped.
     */
    const char *alignments;
    VEC(char *) cells;
};

/* headings are separated by '|'. */
struct table table_begin(const char *title, const char *alignments, const char *headings);

__attribute__((format(printf, 2, 3))) void table_cell(struct table *table, const char *format, ...);
void table_time(struct table *table, double ms);
void table_moment(struct table *table, double ms); /* since the recording's start */
void table_share(struct table *table, double part, double whole);

/* Prints it after an empty line, unless it has no rows, and frees it. */
void table_end(struct table *table, FILE *out);

/* One line, which loses its end to fit a terminal. */
__attribute__((format(printf, 2, 3))) void table_line(FILE *out, const char *format, ...);

/* Wraps the text; its later lines are indented further. */
__attribute__((format(printf, 3, 4))) void table_paragraph(FILE *out, int indent,
                                                           const char *format, ...);

/* Without its sign. The amount is as the JSON has it. */
struct units_text table_amount_text(const struct metric_unit *unit, double amount);
struct units_text table_time_text(double ms);

#endif
