/* The symbolizer's own copy of its options, and the source paths that follow from them. */
#include "daemon/symbolize/settings.h"

#include <string.h>

void settings_init(struct settings *settings, const struct symbolize_options *options)
{
    const struct symbolize_options *given = options ?: &(struct symbolize_options){0};

    *settings = (struct settings){.debuginfod = given->debuginfod};
    for (const char *const *folder = given->symbol_folders; folder && *folder; folder++)
        vec_push(&settings->folders, memory_printf("%s", *folder));
    vec_push(&settings->folders, memory_printf("/usr/lib/debug"));
    for (const char *const *map = given->source_maps; map && *map; map++)
        if (strchr(*map, '='))
            vec_push(&settings->source_maps, memory_printf("%s", *map));
}

void settings_free(struct settings *settings)
{
    vec_each (folder, &settings->folders)
        free(*folder);
    vec_each (map, &settings->source_maps)
        free(*map);
    vec_free(&settings->folders);
    vec_free(&settings->source_maps);
}

static size_t without_slashes(const char *folder, size_t length)
{
    while (length && folder[length - 1] == '/')
        length--;
    return length;
}

char *settings_remap_new(const struct settings *settings, const char *path)
{
    vec_each (map, &settings->source_maps) {
        const char *to = strchr(*map, '=') + 1;
        size_t length = without_slashes(*map, (size_t)(to - 1 - *map));
        bool all_relative =
            length == 1 && **map == '.' && *path != '/' && strncmp(path, "./", 2) != 0;
        if (all_relative || (!strncmp(path, *map, length) && path[length] == '/'))
            return memory_printf("%.*s/%s", (int)without_slashes(to, strlen(to)), to,
                                 all_relative ? path : path + length + 1);
    }
    return NULL;
}
