/* Tables and paragraphs that fit a terminal, whatever the names in them. */
#ifndef PROFD_EXPORT_SHEET_H
#define PROFD_EXPORT_SHEET_H

#include <stdio.h>

#include "daemon/base/units.h"
#include "daemon/base/vec.h"

enum {
    SHEET_WIDTH = 100,
    SHEET_COLUMNS_MAX = 12,
};

struct sheet {
    const char *title;
    const char *alignments; /* 'l' or 'r' for each column; those to the left may be cut */
    VEC(char *) cells;
};

/* headings are separated by '|'. */
struct sheet sheet_begin(const char *title, const char *alignments, const char *headings);

__attribute__((format(printf, 2, 3))) void sheet_cell(struct sheet *sheet, const char *format, ...);
void sheet_time(struct sheet *sheet, double ms);
void sheet_share(struct sheet *sheet, double part, double whole);

/* Prints it after an empty line, unless it has no rows, and frees it. */
void sheet_end(struct sheet *sheet, FILE *out);

/* Wraps the text; its later lines are indented further. */
__attribute__((format(printf, 3, 4))) void sheet_paragraph(FILE *out, int indent,
                                                           const char *format, ...);

struct units_text sheet_time_text(double ms);

#endif
