/* Makes, loads, saves and deletes one recording's folder. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/clock.h"
#include "daemon/store/catalog.h"
#include "daemon/store/writer.h"

#define DRAFT_PREFIX STORE_META_NAME ".profd-draft-"

bool store_is_id(const char *text)
{
    size_t length = strnlen(text, WIRE_ID_SIZE);
    return length && length < WIRE_ID_SIZE &&
           strspn(text, "0123456789abcdefghijklmnopqrstuvwxyz") == length;
}

/* Takes the descriptor. What is left of older text becomes white space. */
static int write_text(int fd, const char *text)
{
    struct stat status;

    if (fd < 0 || fstat(fd, &status))
        return -errno;
    char *padded = memory_printf("%-*s\n", (int)MIN(MAX(status.st_size - 1, 0), INT_MAX), text);
    size_t size = strlen(padded);
    int result = (off_t)size > status.st_size ? -posix_fallocate(fd, 0, (off_t)size) : 0;
    ssize_t written = result ? 0 : write(fd, padded, size);
    if (!result && written != (ssize_t)size)
        result = written < 0 ? -errno : -ENOSPC;
    free(padded);
    return close(fd) && !result ? -errno : result;
}

/* A full disk has no room for a draft, but the old file's own blocks can still be written. */
static int write_meta(const char *folder, const json_t *json)
{
    char *draft = memory_printf("%s/" DRAFT_PREFIX "XXXXXX", folder);
    char *path = memory_printf("%s/" STORE_META_NAME, folder);
    char *text = json_dumps(json, JSON_INDENT(2));

    int result = text ? write_text(mkostemp(draft, O_CLOEXEC), text) : -ENOMEM;
    if (!result && rename(draft, path))
        result = -errno;
    if (result)
        unlink(draft);
    if ((result == -ENOSPC || result == -EDQUOT) &&
        !write_text(open(path, O_WRONLY | O_CLOEXEC), text))
        result = 0;
    free(text);
    free(draft);
    free(path);
    return result;
}

int store_recording_save(const char *data, const struct store_meta *meta, struct error *error)
{
    char *folder = store_recording_folder_new(data, meta->id);
    json_t *json = store_meta_json_new(meta);
    int result = write_meta(folder, json);
    if (result)
        error_format(error, "cannot write %s/" STORE_META_NAME ": %s", folder, strerror(-result));
    json_decref(json);
    free(folder);
    return result;
}

int store_recording_make_folder(const char *data, const char *id, struct error *error)
{
    if (!store_is_id(id))
        return error_set(error, -EINVAL, "a recording's ID must be 1 to 15 of 0-9 and a-z");
    int result = store_data_folder_make(data, error);
    char *folder = store_recording_folder_new(data, id);
    if (!result && mkdir(folder, 0700) && errno != EEXIST)
        result = error_set(error, -errno, "cannot make %s: %m", folder);
    free(folder);
    return result;
}

int store_recording_create(const char *data, const struct store_meta *meta, struct error *error)
{
    return store_recording_make_folder(data, meta->id, error)
               ?: store_recording_save(data, meta, error);
}

/* -EBADMSG if it is missing or damaged, with what is left of it filled in. */
static int read_meta(const char *folder, struct store_meta *meta, bool *was_ours)
{
    char *path = memory_printf("%s/" STORE_META_NAME, folder);
    FILE *file = fopen(path, "re");
    int result = file || errno == ENOENT ? -EBADMSG : -errno;
    free(path);
    if (!file)
        return result;
    json_t *json = json_loadf(file, 0, NULL);
    fclose(file);
    if (store_meta_from_json(json, meta))
        result = 0;
    *was_ours = json_object_get(json, "start_wall_ns") && json_object_get(json, "interval_ns");
    json_decref(json);
    return result;
}

/* Takes times and counts from the log. False if there is no log. */
static bool recover_meta(const char *folder, const struct stat *status, struct store_meta *meta)
{
    struct store_segments segments;
    uint64_t last_start_ns = 0;

    meta->start_ns = meta->end_ns = meta->samples = meta->lost = 0;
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
    /* The folder last changed when its last segment began, which places the log on the calendar. */
    if (!meta->start_wall_ns)
        meta->start_wall_ns =
            (uint64_t)status->st_mtim.tv_sec * CLOCK_SECOND - (last_start_ns - meta->start_ns);
    if (meta->interval_ns < CLOCK_MS / 10 || meta->interval_ns > CLOCK_SECOND)
        meta->interval_ns = CLOCK_MS;
    if (!*meta->name)
        snprintf(meta->name, sizeof meta->name, "(recovered)");
    meta->keep = meta->trimmed = meta->recovered = true;
    meta->unfinished = false;
    vec_free(&meta->losses);
    bool has_log = segments.count;
    vec_free(&segments);
    return has_log;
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

static int load(const char *folder, struct store_meta *meta)
{
    struct stat status;
    if (stat(folder, &status))
        return -errno;
    if (!S_ISDIR(status.st_mode))
        return -ENOENT;
    /* Asked first: a recording that is not live then has its final meta. */
    bool live = store_writer_exists(folder), was_ours = false;
    int result = read_meta(folder, meta, &was_ours);
    if (result == -EBADMSG)
        result = recover_meta(folder, &status, meta) || was_ours ? 0 : -ENOENT;
    if (result) {
        store_meta_free(meta);
        return result;
    }
    extend_to_log(folder, meta);
    meta->live = live || (meta->unfinished && store_writer_exists(folder));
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
    int result = store_is_id(id) ? load(folder, meta) : -ENOENT;
    if (result)
        refuse(error, result, "read", folder);
    else
        snprintf(meta->id, sizeof meta->id, "%s", id);
    free(folder);
    return result;
}

static bool holds_names(const char *name)
{
    size_t digits = strspn(name, "0123456789abcdef");
    return digits && !strcmp(name + digits, STORE_NAMES_SUFFIX);
}

uint64_t store_recording_names_bytes(const char *folder)
{
    DIR *listing = opendir(folder);
    uint64_t bytes = 0;
    struct stat status;

    for (struct dirent *entry; listing && (entry = readdir(listing));)
        if (holds_names(entry->d_name) && !fstatat(dirfd(listing), entry->d_name, &status, 0))
            bytes += (uint64_t)status.st_size;
    if (listing)
        closedir(listing);
    return bytes;
}

static bool is_own_file(const char *name)
{
    return store_segment_number(name) || holds_names(name) ||
           !strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX));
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
        if (is_own_file(entry->d_name) && unlinkat(dirfd(listing), entry->d_name, 0) &&
            errno != EISDIR && errno != ENOENT)
            result = -errno;
    if (!result)
        unlinkat(dirfd(listing), STORE_META_NAME, 0);
    closedir(listing);
    return result || !rmdir(folder) || errno == ENOTEMPTY || errno == ENOTDIR ? result : -errno;
}

int store_recording_delete(const char *data, const char *id, struct error *error)
{
    char *folder = store_recording_folder_new(data, id);
    int result = !store_is_id(id)              ? -ENOENT
                 : store_writer_exists(folder) ? -EBUSY
                                               : remove_folder(folder);
    if (result == -EBUSY)
        error_format(error, "recording %s is still live; stop it first", id);
    else if (result)
        refuse(error, result, "delete", folder);
    free(folder);
    return result;
}

/* Some file systems cannot sync a folder, and a binary may never have been kept. */
static int sync_file(const char *folder, const char *name)
{
    char *path = memory_printf("%s/%s", folder, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int result = (fd < 0 || fsync(fd)) && errno != EINVAL && errno != ENOENT ? -errno : 0;
    if (fd >= 0)
        close(fd);
    free(path);
    return result;
}

int store_recording_sync(const char *data, const char *id, struct error *error)
{
    static const char *const names[] = {STORE_META_NAME, ".", "..", "../.."};
    char *folder = store_recording_folder_new(data, id), *kept = store_binaries_folder_new(data);
    struct store_segments segments;
    struct intern binaries = {0};

    int result = store_segments_load(folder, &segments, &binaries);
    vec_each (segment, &segments)
        result = result ?: sync_file(folder, store_segment_name(segment->number).text);
    vec_each (binary, &binaries.texts) {
        char *saved = store_names_path_new(".", *binary);
        result = result ?: sync_file(kept, *binary) ?: sync_file(folder, saved);
        free(saved);
    }
    result = result ?: sync_file(kept, ".");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        result = result ?: sync_file(folder, names[i]);
    if (result)
        refuse(error, result, "sync", folder);
    vec_free(&segments);
    intern_free(&binaries);
    free(folder);
    free(kept);
    return result;
}
