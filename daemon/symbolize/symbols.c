/* The names of one binary, joined from its symbol tables, its DWARF and its unwind table. */
#include "daemon/symbolize/symbols.h"

#include <limits.h>

#include "daemon/base/text.h"
#include "daemon/binary/digest.h"
#include "daemon/binary/symtab_load.h"
#include "daemon/symbolize/debug_files.h"
#include "daemon/symbolize/demangle.h"

/* If its dwz file is missing, the DWARF is left unread: most of its names are in that file. */
static void open_dwarf(struct symbols *symbols, struct image *image, const char *origin)
{
    struct image *shared = debug_files_needs_shared(image) ? &symbols->shared_image : NULL;

    if (!image_find_section(image, ".debug_info"))
        return;
    if (shared && !debug_files_find_shared(symbols->settings, image, origin, shared))
        symbols->missing_dwarf = MISSING_SHARED_DWARF;
    else
        symbols->dwarf = dwarf_index_new(image, shared, &symbols->missing_dwarf);
}

/* What to blame for an address that has no symbol. */
static enum missing_names find_missing_symbols(struct image *image, struct image *debug)
{
    if (image_find_section(image, ".symtab") || (debug && image_find_section(debug, ".symtab")) ||
        image_find_section(image, ".gopclntab"))
        return MISSING_NOTHING;
    return elf_nextscn(image->elf, NULL) ? MISSING_SYMBOLS : MISSING_FILE;
}

/* Without DWARF it looks again each time, since a debug package may have been installed. */
bool symbols_load(struct symbols *symbols, struct binary *binary, const char *const *paths)
{
    struct image *image = &symbols->image, *debug_image = &symbols->debug_image;

    if (!symbols->loaded && !binary_open_image(binary, image))
        return false;
    if (symbols->dwarf || debug_image->elf)
        return true;
    bool separate = !image_find_section(image, ".debug_info") &&
                    debug_files_find(symbols->settings, image, paths, debug_image);
    if (symbols->loaded && !separate)
        return true;
    symtab_free(&symbols->table);
    symbols->has_table = false;
    symbols->missing_symbols = find_missing_symbols(image, separate ? debug_image : NULL);
    open_dwarf(symbols, separate ? debug_image : image, *paths ?: "");
    symbols->is_go = binary_is_go(binary);
    symbols->loaded = true;
    return true;
}

static void free_strings(struct map *strings)
{
    map_each (entry, strings)
        free(entry->pointer);
    map_free(strings);
}

void symbols_unload(struct symbols *symbols)
{
    free_strings(&symbols->names);
    free_strings(&symbols->paths);
    dwarf_index_free(symbols->dwarf);
    fde_index_free(symbols->fdes);
    symtab_free(&symbols->table);
    image_close(&symbols->shared_image);
    image_close(&symbols->debug_image);
    image_close(&symbols->image);
}

static const char *readable_name(struct symbols *symbols, const char *raw)
{
    if (!raw || !*raw)
        return NULL;
    uint64_t key = digest_of(raw, strlen(raw));
    char *name = map_get_pointer(&symbols->names, key);
    if (!name) {
        /* Go's names are not mangled, and main.cold is no part of main. */
        name = symbols->is_go && *raw != '_' ? text_utf8_new(raw, DEMANGLE_BYTES_MAX)
                                             : demangle_new(raw);
        map_put_pointer(&symbols->names, key, name);
    }
    return name;
}

char *symbols_path_new(const struct symbols *symbols, const struct source_place *place,
                       const char *file, bool *remapped)
{
    const char *folder = place->folder ?: "";
    size_t length = strlen(folder);
    bool whole = *file == '/' || !length || (!strncmp(file, folder, length) && file[length] == '/');

    while (!whole && !strncmp(file, "./", 2))
        file += 2;
    char *joined = whole ? memory_printf("%s", file) : memory_printf("%s/%s", folder, file);
    char *mapped = settings_remap_new(symbols->settings, joined);
    *remapped = mapped;
    if (mapped)
        free(joined);
    return mapped ?: joined;
}

static const char *readable_path(struct symbols *symbols, const struct source_place *place,
                                 const char *file)
{
    if (!file)
        return NULL;
    char *path = map_get_pointer(&symbols->paths, (uintptr_t)file);
    if (!path) {
        bool remapped;
        char *raw = symbols_path_new(symbols, place, file, &remapped);
        map_put_pointer(&symbols->paths, (uintptr_t)file, path = text_utf8_new(raw, PATH_MAX));
        free(raw);
    }
    return path;
}

static void add_debug_info(struct symbols *symbols, uint64_t address,
                           struct symbolize_result *result)
{
    uint64_t base = symbols->image.layout.base;
    struct source_place place;

    if (!dwarf_index_find(symbols->dwarf, address + base, &place))
        return;
    if (place.function_size) {
        result->function_start = place.function_start - base;
        result->function_size = place.function_size;
    }
    if (place.lacks_split_file)
        result->missing = MISSING_SPLIT_DWARF;
    result->depth = place.depth;
    for (size_t i = 0; i < place.depth; i++) {
        const struct source_call *call = &place.calls[i];
        result->calls[i] = (struct symbolize_call){readable_name(symbols, call->name),
                                                   readable_path(symbols, &place, call->file),
                                                   call->line, call->first_line};
    }
}

/* A function that is inlined into itself takes its symbol's name there too. */
static void rename_function(struct symbolize_result *result, const char *name)
{
    for (size_t i = result->depth; i--;)
        if (!i ||
            (result->calls[i].function && result->calls[i].function == result->calls[0].function))
            result->calls[i].function = name;
}

/* A label of no size names only the function that starts at it, where the unwind table has one. */
static void add_symbol(struct symbols *symbols, uint64_t address, struct symbolize_result *result)
{
    const struct symtab_symbol *symbol = symtab_find(&symbols->table, address);
    struct fde entry;

    if ((!symbol || symbol->unsized) && !result->function_size) {
        symbols->fdes = symbols->fdes ?: fde_index_new(&symbols->image);
        if (fde_index_find(symbols->fdes, address, &entry)) {
            result->function_start = entry.start;
            result->function_size = entry.size;
        }
    }
    if (symbol && symbol->unsized && result->function_size) {
        const struct symtab_symbol *first = symtab_find(&symbols->table, result->function_start);
        symbol = first && first->start == result->function_start ? first : symbol;
    }
    if (!symbol ||
        (symbol->unsized && result->function_size && result->function_start > symbol->start))
        return;
    if (!symbol->unsized || !result->function_size || result->function_start != symbol->start) {
        result->function_start = symbol->start;
        result->function_size = symbol->size;
    }
    rename_function(result, readable_name(symbols, symtab_name(&symbols->table, symbol)));
}

void symbols_lookup(struct symbols *symbols, uint64_t address, struct symbolize_result *result)
{
    result->function_start = address;
    result->function_size = 0;
    result->depth = 1;
    result->calls[0] = (struct symbolize_call){0};
    pthread_mutex_lock(&symbols->lock);
    if (!symbols->has_table)
        symtab_load(&symbols->table, &symbols->image,
                    symbols->debug_image.elf ? &symbols->debug_image : NULL);
    symbols->has_table = true;
    result->missing = symbols->missing_dwarf;
    add_debug_info(symbols, address, result);
    add_symbol(symbols, address, result);
    if (!result->calls[0].function && !result->missing)
        result->missing = symbols->missing_symbols;
    pthread_mutex_unlock(&symbols->lock);
}

bool symbols_may_improve(struct symbols *symbols, const struct symbolize_result *result)
{
    pthread_mutex_lock(&symbols->lock);
    bool may = symbols->dwarf ||
               (!result->calls[0].function && result->missing != symbols->missing_symbols);
    pthread_mutex_unlock(&symbols->lock);
    return may;
}
