/* Fills a symbol table from all that a binary and its debug file have. */
#ifndef PROFD_BINARY_SYMTAB_LOAD_H
#define PROFD_BINARY_SYMTAB_LOAD_H

#include "daemon/binary/image.h"
#include "daemon/binary/symtab.h"

/* `debug` may be NULL. */
void symtab_load(struct symtab *table, struct image *image, struct image *debug);

#endif
