/* Makes, loads, saves and deletes one recording's folder. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/clock.h"
#include "daemon/store/catalog.h"
#include "daemon/store/writer.h"

#define META_NAME "meta.json"
#define DRAFT_PREFIX META_NAME ".profd-draft-"
#define ID_CHARACTERS "0123456789abcdefghijklmnopqrstuvwxyz"

static bool is_id(const char *text)
{
    size_t length = strspn(text, ID_CHARACTERS);
    return length && length < WIRE_ID_SIZE && !text[length];
}

static int write_and_rename(const char *folder, const json_t *json)
{
    char *draft = memory_printf("%s/" DRAFT_PREFIX "XXXXXX", folder);
    char *path = memory_printf("%s/" META_NAME, folder);
    int fd = mkostemp(draft, O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    int result = file ? 0 : -errno;
    if (file) {
        bool written = json_dumpf(json, file, JSON_INDENT(2)) == 0 && fputc('\n', file) != EOF;
        if (fclose(file) || !written || rename(draft, path)) {
            result = errno ? -errno : -EIO;
            unlink(draft);
        }
    }
    free(draft);
    free(path);
    return result;
}

int store_recording_save(const char *data, const struct store_meta *meta, struct error *error)
{
    char *folder = store_recording_folder_new(data, meta->id);
    json_t *json = store_meta_json_new(meta);
    int result = write_and_rename(folder, json);
    if (result)
        error_format(error, "cannot write %s/" META_NAME ": %s", folder, strerror(-result));
    json_decref(json);
    free(folder);
    return result;
}

int store_recording_create(const char *data, const struct store_meta *meta, struct error *error)
{
    if (!is_id(meta->id))
        return error_set(error, -EINVAL, "a recording's ID must be 1 to 15 of 0-9 and a-z");
    int result = store_data_folder_make(data, error);
    if (result)
        return result;
    char *folder = store_recording_folder_new(data, meta->id);
    if (mkdir(folder, 0700)) {
        result = -errno;
        error_format(error, "cannot make %s: %s", folder, strerror(-result));
    } else if ((result = store_recording_save(data, meta, error))) {
        rmdir(folder);
    }
    free(folder);
    return result;
}

/* -EBADMSG if it is missing or damaged. */
static int read_meta(const char *folder, struct store_meta *meta)
{
    char *path = memory_printf("%s/" META_NAME, folder);
    FILE *file = fopen(path, "re");
    int result = file || errno == ENOENT ? -EBADMSG : -errno;
    free(path);
    if (!file)
        return result;
    json_t *json = json_loadf(file, 0, NULL);
    fclose(file);
    if (store_meta_from_json(json, meta))
        result = 0;
    json_decref(json);
    return result;
}

/* The folder last changed when its last segment began, which places the log on the wall clock. */
static void recover_meta(const char *folder, const struct stat *status, struct store_meta *meta)
{
    *meta = (struct store_meta){
        .name = "(recovered)", .interval_ns = CLOCK_MS, .keep = true, .recovered = true};
    uint64_t last_start_ns = 0;
    struct store_segments segments;
    store_segments_load(folder, &segments, NULL);
    vec_each (segment, &segments) {
        if (!segment->version)
            continue;
        if (!meta->start_ns || segment->from_ns < meta->start_ns)
            meta->start_ns = segment->from_ns;
        last_start_ns = segment->from_ns;
        meta->samples += segment->samples;
        meta->lost += segment->lost;
    }
    vec_free(&segments);
    meta->start_wall_ns =
        (uint64_t)status->st_mtim.tv_sec * CLOCK_SECOND - (last_start_ns - meta->start_ns);
}

static void extend_to_log(const char *folder, struct store_meta *meta)
{
    struct store_segments segments;
    struct store_segment last = {0};
    store_segments_list(folder, &segments);
    for (size_t i = segments.count; i-- && !last.version;)
        store_segment_load(folder, segments.items[i].number, &last, NULL);
    vec_free(&segments);
    if (last.to_ns > meta->end_ns)
        meta->end_ns = last.to_ns;
    if (meta->start_ns > meta->end_ns)
        meta->end_ns = meta->start_ns;
}

static bool has_segments(const char *folder)
{
    struct store_segments segments;
    store_segments_list(folder, &segments);
    bool any = segments.count;
    vec_free(&segments);
    return any;
}

static int load(const char *folder, struct store_meta *meta)
{
    struct stat status;
    if (stat(folder, &status))
        return -errno;
    if (!S_ISDIR(status.st_mode))
        return -ENOENT;
    /* Asked first: a recording that is not live then has its final meta. */
    bool live = store_writer_exists(folder);
    int result = read_meta(folder, meta);
    if (result == -EBADMSG && !live && !has_segments(folder))
        return -ENOENT; /* someone else's folder */
    if (result == -EBADMSG)
        recover_meta(folder, &status, meta);
    else if (result)
        return result;
    extend_to_log(folder, meta);
    meta->live = live;
    return 0;
}

static int refuse(struct error *error, int code, const char *verb, const char *folder)
{
    if (code == -ENOENT)
        return error_set(error, code, "there is no such recording; `profd list` shows them all");
    return error_set(error, code, "cannot %s %s: %s", verb, folder, strerror(-code));
}

int store_recording_load(const char *data, const char *id, struct store_meta *meta,
                         struct error *error)
{
    *meta = (struct store_meta){0};
    char *folder = store_recording_folder_new(data, id);
    int result = is_id(id) ? load(folder, meta) : -ENOENT;
    if (result)
        refuse(error, result, "read", folder);
    else
        snprintf(meta->id, sizeof meta->id, "%s", id);
    free(folder);
    return result;
}

static bool is_segment_or_draft(const char *name)
{
    return store_segment_number(name) || !strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX));
}

/*
 * The meta goes last, so that a deletion cut short leaves nothing nameless to be kept. Whatever
 * else was put in the folder stays there.
 */
static int remove_folder(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return -errno;
    int result = 0;
    for (struct dirent *entry; !result && (entry = readdir(listing));)
        if (is_segment_or_draft(entry->d_name) && unlinkat(dirfd(listing), entry->d_name, 0) &&
            errno != EISDIR && errno != ENOENT)
            result = -errno;
    if (!result)
        unlinkat(dirfd(listing), META_NAME, 0);
    closedir(listing);
    return result || !rmdir(folder) || errno == ENOTEMPTY || errno == ENOTDIR ? result : -errno;
}

int store_recording_delete(const char *data, const char *id, struct error *error)
{
    char *folder = store_recording_folder_new(data, id);
    int result = !is_id(id)                    ? -ENOENT
                 : store_writer_exists(folder) ? -EBUSY
                                               : remove_folder(folder);
    if (result == -EBUSY)
        error_format(error, "recording %s is still live; stop it first", id);
    else if (result)
        refuse(error, result, "delete", folder);
    free(folder);
    return result;
}
