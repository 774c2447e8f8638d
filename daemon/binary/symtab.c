/* The function symbols of a binary, sorted by address. */
#include "daemon/binary/symtab.h"

#include <sys/param.h>

#include "daemon/base/sorted.h"

enum {
    NAME_BYTES_MAX = 16 << 10,
    NAMES_BYTES_MAX = 512 << 20,
};

void symtab_add(struct symtab *table, struct symtab_symbol symbol, const char *name, size_t length,
                const char *suffix)
{
    if (!length || table->names.count > NAMES_BYTES_MAX)
        return;
    symbol.name = (uint32_t)table->names.count;
    bytes_append(&table->names, name, MIN(length, NAME_BYTES_MAX));
    bytes_append(&table->names, suffix, strlen(suffix) + 1);
    vec_push(&table->symbols, symbol);
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symtab_symbol *a = left, *b = right;
    return sorted_compare(a, b) ?: a->rank - b->rank ?: (a->name > b->name) - (a->name < b->name);
}

void symtab_settle(struct symtab *table)
{
    size_t kept = 0;
    vec_sort(&table->symbols, compare_symbols);
    vec_each (symbol, &table->symbols) {
        struct symtab_symbol *last = kept ? &table->symbols.items[kept - 1] : NULL;
        uint64_t gap = last ? symbol->start - last->start : 0;
        if (last &&
            (!gap || (!last->unsized && gap + (symbol->unsized ? 1 : symbol->size) <= last->size)))
            continue;
        if (last && gap < last->size)
            last->size = (uint32_t)gap;
        table->symbols.items[kept++] = *symbol;
    }
    table->symbols.count = kept;
}

void symtab_free(struct symtab *table)
{
    vec_free(&table->symbols);
    vec_free(&table->names);
}

const struct symtab_symbol *symtab_find(const struct symtab *table, uint64_t address)
{
    const struct symtab_symbol *symbol = sorted_floor(&table->symbols, address);
    return symbol && address - symbol->start < symbol->size ? symbol : NULL;
}
