/* Names PLT stubs, which have no symbols, for the functions that they jump to. */
#ifndef PROFD_BINARY_PLT_SYMBOLS_H
#define PROFD_BINARY_PLT_SYMBOLS_H

#include "daemon/binary/image.h"
#include "daemon/binary/symtab.h"

/* `functions` must be settled. */
void plt_symbols_add(struct symtab *table, struct image *image, const struct symtab *functions);

#endif
