/* The names of one binary, joined from its symbol tables, its DWARF and its unwind table. */
#include "daemon/symbolize/symbols.h"

#include <limits.h>

#include "daemon/base/text.h"
#include "daemon/binary/digest.h"
#include "daemon/binary/symtab_load.h"
#include "daemon/symbolize/debug_files.h"
#include "daemon/symbolize/demangle.h"

/* If its dwz file is missing, the DWARF is left unread: most of its names are in that file. */
static struct dwarf_index *open_debug(struct symbols *symbols, struct image *image,
                                      const char *origin)
{
    struct image_span link = image_section(image, image_find_section(image, ".gnu_debugaltlink"));
    const char *name = image_string(link, 0);
    size_t skipped = strlen(name) + 1;
    char id[BINARY_ID_SIZE];

    if (!link.size)
        return dwarf_index_new(image, NULL);
    if (*name && image_format_id(link.bytes + skipped, link.size - skipped, id) &&
        debug_files_find_shared(symbols->settings, image, origin, name, id, &symbols->shared_image))
        return dwarf_index_new(image, &symbols->shared_image);
    return NULL;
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
    symtab_load(&symbols->table, image, separate ? debug_image : NULL);
    symbols->dwarf = open_debug(symbols, separate ? debug_image : image, *paths ?: "");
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
    if (!name)
        map_put_pointer(&symbols->names, key, name = demangle_new(raw));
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
    result->depth = place.depth;
    for (size_t i = 0; i < place.depth; i++) {
        const struct source_call *call = &place.calls[i];
        result->calls[i] = (struct symbolize_call){readable_name(symbols, call->name),
                                                   readable_path(symbols, &place, call->file),
                                                   call->line, call->first_line};
    }
}

/* A label of no size does not reach into a function that the unwind table starts after it. */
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
    if (!symbol ||
        (symbol->unsized && result->function_size && result->function_start > symbol->start))
        return;
    result->function_start = symbol->start;
    result->function_size = symbol->size;
    result->calls[0].function = readable_name(symbols, symtab_name(&symbols->table, symbol));
}

void symbols_lookup(struct symbols *symbols, uint64_t address, struct symbolize_result *result)
{
    result->function_start = address;
    result->function_size = 0;
    result->depth = 1;
    result->calls[0] = (struct symbolize_call){0};
    pthread_mutex_lock(&symbols->lock);
    add_debug_info(symbols, address, result);
    add_symbol(symbols, address, result);
    pthread_mutex_unlock(&symbols->lock);
}
