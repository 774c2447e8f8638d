/* Which line of a script each place in a function's bytecode came from. */
#ifndef PROFD_INGEST_SCRIPT_LINES_H
#define PROFD_INGEST_SCRIPT_LINES_H

#include "daemon/base/bytes.h"
#include "schema/wire.h"

struct script_span {
    uint32_t end;  /* it begins where the one before it ends */
    uint32_t line; /* 0 if it has none */
};

struct script_lines {
    struct script_span *items;
    size_t count, capacity;
};

/* Reads as much as is whole. A format that it does not know gives no spans. */
struct script_lines script_lines_new(uint32_t format, struct bytes_reader table,
                                     uint32_t first_line);

/* 0 if it is unknown. */
uint32_t script_lines_at(const struct script_lines *lines, uint32_t position);

#endif
