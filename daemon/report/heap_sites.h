/* Names the place in a program that is to blame for a stack's memory. */
#ifndef PROFD_REPORT_HEAP_SITES_H
#define PROFD_REPORT_HEAP_SITES_H

#include "daemon/model/names.h"

/* Stacks have one key if they have the same functions, and the same line in the one to blame. */
uint64_t heap_site_key(struct names *names, uint32_t stack);

/* Its `function`, `file`, `line`, `where` and `stack`. */
json_t *heap_site_json_new(struct names *names, uint32_t stack);

/* From that JSON, for a table: "file.c:12", or "" if the line is unknown. */
char *heap_site_line_new(json_t *site);

#endif
