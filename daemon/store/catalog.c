/* Lists the recordings in the data folder, and finds one by its ID or its name. */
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

int store_catalog_load(const char *data, struct store_catalog *catalog, struct error *error)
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
        result = store_recording_load(data, entry->d_name, &meta, error);
        if (!result)
            vec_push(catalog, meta);
        else if (result == -ENOENT || result == -EACCES)
            result = 0; /* not a recording, or root's: the others are still listed */
    }
    closedir(listing);
    if (result)
        store_catalog_free(catalog);
    vec_sort(catalog, newest_first);
    return result;
}

void store_catalog_free(struct store_catalog *catalog)
{
    vec_each (meta, catalog)
        store_meta_free(meta);
    vec_free(catalog);
}

struct matches {
    size_t count;
    struct store_meta *newest, *next;
};

static void add_match(struct matches *matches, struct store_meta *meta)
{
    if (matches->count < 2)
        *(matches->count ? &matches->next : &matches->newest) = meta;
    matches->count++;
}

static int refuse_word(const char *word, struct error *error)
{
    char *shown = text_printable_new(word);
    error_format(error,
                 "no recording starts with '%.64s' or has that name; `profd list` shows them all",
                 shown);
    free(shown);
    return -ENOENT;
}

static int choose(const struct store_catalog *catalog, const char *word, bool only_one,
                  struct store_meta **chosen, struct error *error)
{
    struct matches ids = {0}, names = {0};

    if (!word || strcasecmp(word, "latest") == 0) {
        *chosen = catalog->items;
        return catalog->count
                   ? 0
                   : error_set(error, -ENOENT,
                               "there are no recordings yet; make one with `profd record -- CMD`");
    }
    vec_each (meta, catalog) {
        if (strncasecmp(meta->id, word, strlen(word)) == 0)
            add_match(&ids, meta);
        if (strcmp(meta->name, word) == 0)
            add_match(&names, meta);
    }
    if (ids.count && names.count && ids.newest != names.newest)
        return error_set(error, -ENOTUNIQ,
                         "'%s' starts the ID %s, and is the name of %s; type the whole ID", word,
                         ids.newest->id, names.newest->id);
    if (ids.count > 1)
        return error_set(
            error, -ENOTUNIQ, "%zu recordings start with '%s' (%s, %s%s); type more of the ID",
            ids.count, word, ids.newest->id, ids.next->id, ids.count > 2 ? ", ..." : "");
    if (only_one && !ids.count && names.count > 1)
        return error_set(error, -ENOTUNIQ, "%zu recordings have that name (%s, %s%s); give the ID",
                         names.count, names.newest->id, names.next->id,
                         names.count > 2 ? ", ..." : "");
    *chosen = ids.newest ?: names.newest;
    return *chosen ? 0 : refuse_word(word, error);
}

static int find_in_catalog(const char *data, const char *word, bool only_one,
                           struct store_meta *meta, struct error *error)
{
    struct store_catalog catalog;
    struct store_meta *chosen;

    int result = store_catalog_load(data, &catalog, error)
                     ?: choose(&catalog, word, only_one, &chosen, error);
    if (!result) {
        *meta = *chosen;
        *chosen = (struct store_meta){0};
    }
    store_catalog_free(&catalog);
    return result;
}

/* A whole ID wins over all else, and needs no look at the others. */
static int find(const char *data, const char *typed, bool only_one, struct store_meta *meta,
                struct error *error)
{
    *meta = (struct store_meta){0};
    if (!typed)
        return find_in_catalog(data, NULL, only_one, meta, error);

    char *word = text_trimmed_new(typed), id[WIRE_ID_SIZE + 1] = "";
    for (size_t i = 0; i < WIRE_ID_SIZE && word[i]; i++)
        id[i] = (char)tolower((unsigned char)word[i]);
    int result = *word ? store_recording_load(data, id, meta, error)
                       : error_set(error, -EINVAL,
                                   "the recording's ID is empty; `profd list` shows them all");
    if (result == -ENOENT || result == -ENOTDIR)
        result = find_in_catalog(data, word, only_one, meta, error);
    free(word);
    return result;
}

int store_recording_find(const char *data, const char *typed, struct store_meta *meta,
                         struct error *error)
{
    return find(data, typed, false, meta, error);
}

int store_recording_find_one(const char *data, const char *typed, struct store_meta *meta,
                             struct error *error)
{
    return find(data, typed, true, meta, error);
}
