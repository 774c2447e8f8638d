/* Names the functions of a stripped Go program from the table that its runtime keeps. */
#ifndef PROFD_BINARY_GO_SYMBOLS_H
#define PROFD_BINARY_GO_SYMBOLS_H

#include "daemon/binary/image.h"
#include "daemon/binary/symtab.h"

void go_symbols_add(struct symtab *table, struct image *image);

#endif
