/* Lists the recordings in the data folder, and finds one by the start of its ID. */
#include "daemon/store/catalog.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "daemon/base/text.h"

static int newest_first(const void *left, const void *right)
{
    const struct store_meta *a = left, *b = right;
    if (a->start_wall_ns != b->start_wall_ns)
        return a->start_wall_ns < b->start_wall_ns ? 1 : -1;
    return strcmp(a->id, b->id);
}

/* Those whose ID starts with the first `length` bytes of the prefix. */
static int load_matching(const char *data, const char *prefix, size_t length,
                         struct store_catalog *catalog, struct error *error)
{
    *catalog = (struct store_catalog){0};
    char *folder = store_recording_folder_new(data, "");
    DIR *listing = opendir(folder);
    int result = listing || errno == ENOENT ? 0 : -errno;
    free(folder);
    if (result)
        return error_set(error, result,
                         "cannot list the recordings in %s: %s; check PROFD_DATA_DIR", data,
                         strerror(-result));
    if (!listing)
        return 0;
    for (struct dirent *entry; !result && (entry = readdir(listing));) {
        struct store_meta meta;
        if (strncasecmp(entry->d_name, prefix, length) != 0)
            continue;
        result = store_recording_load(data, entry->d_name, &meta, error);
        if (!result)
            vec_push(catalog, meta);
        else if (result == -ENOENT || (result == -EACCES && !length))
            result = 0; /* not a recording, or root's: the others are still listed */
    }
    closedir(listing);
    if (result)
        store_catalog_free(catalog);
    vec_sort(catalog, newest_first);
    return result;
}

int store_catalog_load(const char *data, struct store_catalog *catalog, struct error *error)
{
    return load_matching(data, "", 0, catalog, error);
}

void store_catalog_free(struct store_catalog *catalog)
{
    vec_each (meta, catalog)
        store_meta_free(meta);
    vec_free(catalog);
}

static int refuse_prefix(const struct store_catalog *matches, const char *prefix, size_t length,
                         struct error *error)
{
    if (!length)
        return error_set(error, -ENOENT,
                         "there are no recordings yet; make one with `profd record -- CMD`");
    if (matches->count)
        return error_set(error, -ENOTUNIQ,
                         "%zu recordings start with '%.*s' (%s, %s%s); type more of the ID",
                         matches->count, (int)length, prefix, matches->items[0].id,
                         matches->items[1].id, matches->count > 2 ? ", ..." : "");
    char *shown = text_printable_new(prefix);
    error_format(error, "no recording starts with '%.64s'; `profd list` shows them all", shown);
    free(shown);
    return -ENOENT;
}

/* A whole ID wins over longer ones that start with it. */
static struct store_meta *choose(const struct store_catalog *matches, size_t length)
{
    vec_each (meta, matches)
        if (!length || matches->count == 1 || strlen(meta->id) == length)
            return meta;
    return NULL;
}

int store_recording_find(const char *data, const char *prefix, struct store_meta *meta,
                         struct error *error)
{
    *meta = (struct store_meta){0};
    const char *start = prefix ? prefix : "";
    while (isspace((unsigned char)*start))
        start++;
    size_t length = strlen(start);
    while (length && isspace((unsigned char)start[length - 1]))
        length--;
    if (prefix && !length)
        return error_set(error, -EINVAL,
                         "the recording's ID is empty; `profd list` shows them all");

    struct store_catalog matches;
    int result = load_matching(data, start, length, &matches, error);
    if (result)
        return result;
    struct store_meta *chosen = choose(&matches, length);
    if (chosen) {
        *meta = *chosen;
        *chosen = (struct store_meta){0};
    } else {
        result = refuse_prefix(&matches, start, length, error);
    }
    store_catalog_free(&matches);
    return result;
}
