/* A report as one screen: states, functions and waits. */
#ifndef PROFD_REPORT_TOP_SCREEN_H
#define PROFD_REPORT_TOP_SCREEN_H

#include <jansson.h>
#include <stdio.h>

/* Its three tables, each after an empty line, in at most so many lines. */
void top_screen_print(json_t *report, size_t lines, FILE *out);

#endif
