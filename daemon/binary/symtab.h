/* The function symbols of a binary, sorted by address. */
#ifndef PROFD_BINARY_SYMTAB_H
#define PROFD_BINARY_SYMTAB_H

#include "daemon/base/bytes.h"

struct symtab_symbol {
    uint64_t start;
    uint32_t size;
    uint32_t name; /* an offset in `names` */
    uint16_t rank; /* of aliases, the lowest is shown */
    bool unsized;  /* an assembler's label, taken to reach the next symbol */
};

/* A zeroed one is empty. */
struct symtab {
    VEC(struct symtab_symbol) symbols;
    struct bytes names;
};

/* The name is the first length bytes, and a suffix. */
void symtab_add(struct symtab *table, struct symtab_symbol symbol, const char *name, size_t length,
                const char *suffix);

/* Sorts what was added, and leaves one symbol for each place: no aliases, and no inner labels. */
void symtab_settle(struct symtab *table);
void symtab_free(struct symtab *table);

/* The symbol that covers an address, or NULL. */
const struct symtab_symbol *symtab_find(const struct symtab *table, uint64_t address);

static inline const char *symtab_name(const struct symtab *table,
                                      const struct symtab_symbol *symbol)
{
    return (const char *)table->names.items + symbol->name;
}

#endif
