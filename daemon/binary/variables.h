/* The names of a binary's global variables, from its own symbol tables. */
#ifndef PROFD_BINARY_VARIABLES_H
#define PROFD_BINARY_VARIABLES_H

#include "daemon/base/map.h"
#include "daemon/binary/binary.h"
#include "daemon/binary/symtab.h"

/* A zeroed one is empty. Used by one thread at a time. */
struct variables {
    struct map tables; /* by binary_key */
};

/* Lasts until the next call. */
const struct symtab *variables_of(struct variables *variables, struct binary *binary);
void variables_free(struct variables *variables);

#endif
