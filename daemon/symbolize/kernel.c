/* Names for kernel addresses, from /proc/kallsyms. */
#include "daemon/symbolize/kernel.h"

#include <stdio.h>

#include "daemon/base/bytes.h"
#include "daemon/base/sorted.h"

enum {
    FUNCTION_BYTES_MAX = 1 << 20, /* the list has no sizes, and there are gaps between modules */
};

struct kernel_symbol {
    uint64_t start;
    size_t name;
};

struct kernel_symbols {
    VEC(struct kernel_symbol) symbols;
    struct bytes names;
};

/* A line reads "ADDRESS TYPE NAME", perhaps with a module. False if its address is hidden. */
static bool add_line(struct kernel_symbols *symbols, const char *line)
{
    char *rest;
    uint64_t start = strtoull(line, &rest, 16);

    if (strlen(rest) < 4 || !strchr("tTwW", rest[1]))
        return true;
    if (!start)
        return false;
    vec_push(&symbols->symbols, (struct kernel_symbol){start, symbols->names.count});
    bytes_append(&symbols->names, rest + 3, strcspn(rest + 3, " \t\n"));
    vec_push(&symbols->names, 0);
    return true;
}

struct kernel_symbols *kernel_symbols_new(void)
{
    struct kernel_symbols *symbols = memory_new(sizeof *symbols);
    FILE *file = fopen("/proc/kallsyms", "re");
    char line[1024];

    if (!file)
        return symbols;
    while (fgets(line, sizeof line, file) && add_line(symbols, line))
        continue;
    fclose(file);
    vec_sort(&symbols->symbols, sorted_compare);
    return symbols;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    vec_free(&symbols->symbols);
    vec_free(&symbols->names);
    free(symbols);
}

const char *kernel_symbol_at(const struct kernel_symbols *symbols, uint64_t address)
{
    const struct kernel_symbol *symbol = sorted_floor(&symbols->symbols, address);
    if (!symbol || address - symbol->start > FUNCTION_BYTES_MAX)
        return NULL;
    return (const char *)symbols->names.items + symbol->name;
}
