/* What the two files that write the processed format share. */
#ifndef PROFD_EXPORT_PROCESSED_H
#define PROFD_EXPORT_PROCESSED_H

#include "daemon/export/view.h"

/* Writes `"key":[...],`, with the statement writing each item i. */
#define processed_column(output, key, count, ...)                                                  \
    do {                                                                                           \
        output_text(output, "\"" key "\":[");                                                      \
        for (size_t i = 0; i < (count); i++) {                                                     \
            output_comma(output, i);                                                               \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        output_text(output, "],");                                                                 \
    } while (0)

static inline void processed_end_table(struct output *output, size_t count)
{
    output_text(output, "\"length\":");
    output_number(output, count);
    output_text(output, "}");
}

/* Writes the members "shared" and "libs", once the threads have filled the tree. */
void processed_write_tables(struct view *view);

#endif
