/* Makes a stored recording of a FILE.profd. No name in the file is ever used as a path. */
#include "daemon/store/unpack.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/base/mapped_file.h"
#include "daemon/base/text.h"
#include "daemon/store/archive.h"
#include "daemon/store/update.h"

#define UNPACKED_PREFIX ".profd-unpacked-"

/* Only what profd makes there. */
static void remove_unpacked(const char *unpacked)
{
    char *recordings = store_recording_folder_new(unpacked, "");
    DIR *listing = opendir(recordings);
    struct error ignored;

    for (struct dirent *entry; listing && (entry = readdir(listing));)
        store_recording_delete(unpacked, entry->d_name, &ignored);
    if (listing)
        closedir(listing);
    rmdir(recordings);
    rmdir(unpacked);
    free(recordings);
}

/* Fails while its maker lives. */
static int lock_unpacked(const char *unpacked)
{
    int fd = open(unpacked, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || !flock(fd, LOCK_EX | LOCK_NB))
        return fd;
    close(fd);
    return -1;
}

static void remove_abandoned(const char *data)
{
    DIR *listing = opendir(data);

    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        if (strncmp(entry->d_name, UNPACKED_PREFIX, strlen(UNPACKED_PREFIX)) != 0)
            continue;
        char *path = memory_printf("%s/%s", data, entry->d_name);
        int lock = lock_unpacked(path);
        if (lock >= 0) {
            remove_unpacked(path);
            close(lock);
        }
        free(path);
    }
    if (listing)
        closedir(listing);
}

static int make_place(const char *data, struct store_unpacked *unpacked, struct error *error)
{
    int result = store_data_folder_make(data, error);
    if (result)
        return result;
    char *path = memory_printf("%s/" UNPACKED_PREFIX "XXXXXX", data);
    int lock = store_lock(data);

    remove_abandoned(data);
    if (mkdtemp(path)) {
        unpacked->data = path;
        unpacked->lock = lock_unpacked(path);
    } else {
        result = error_set(error, -errno, "cannot unpack in %s: %m; set PROFD_DATA_DIR", data);
        free(path);
    }
    store_unlock(lock);
    return result ?: store_recording_make_folder(unpacked->data, unpacked->id, error);
}

void store_unpacked_discard(struct store_unpacked *unpacked)
{
    if (unpacked->data) {
        remove_unpacked(unpacked->data);
        close(unpacked->lock);
    }
    free(unpacked->data);
    unpacked->data = NULL;
}

static void choose_id(const struct archive *archive, char id[WIRE_ID_SIZE])
{
    const struct archive_member *first = archive->members.items;
    json_t *meta = first->kind == ARCHIVE_META
                       ? json_loadb((const char *)first->bytes, first->size, 0, NULL)
                       : NULL;
    const char *stated = json_string_value(json_object_get(meta, "id"));

    snprintf(id, WIRE_ID_SIZE, "%s", stated && store_is_id(stated) ? stated : "imported");
    json_decref(meta);
}

/* Takes the path. Of two members that are one file, the first counts. */
static int write_member(char *path, const struct archive_member *member)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int result = fd < 0 && errno != EEXIST ? -errno : 0;

    for (size_t done = 0; fd >= 0 && !result && done < member->size;) {
        ssize_t written = write(fd, member->bytes + done, member->size - done);
        result = written < 0 ? -errno : 0;
        done += (size_t)written;
    }
    if (fd >= 0 && close(fd) && !result)
        result = -errno;
    free(path);
    return result;
}

/* The cache works out its ID from its bytes, so it cannot pass for another. */
static void adopt_binary(const struct archive_packed *packed, struct binary_cache *cache)
{
    int fd = memfd_create(packed->id, MFD_CLOEXEC);
    void *into = fd < 0 || ftruncate(fd, (off_t)packed->size)
                     ? MAP_FAILED
                     : mmap(NULL, packed->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    bool whole = into != MAP_FAILED && archive_packed_inflate(packed, into);

    if (into != MAP_FAILED)
        munmap(into, packed->size);
    struct binary *binary = whole ? binary_cache_adopt(cache, fd) : NULL;
    if (binary)
        binary_cache_want(cache, binary);
    if (!whole && fd >= 0)
        close(fd);
    binary_release(binary);
}

/* What is whole in a damaged meta.json or segment is found as it is in any stored one. */
static int unpack_member(const char *folder, const struct archive_member *member,
                         struct binary_cache *cache)
{
    struct archive_packed packed;

    if (member->kind == ARCHIVE_META)
        return write_member(memory_printf("%s/" STORE_META_NAME, folder), member);
    if (member->kind == ARCHIVE_SEGMENT && member->number)
        return write_member(memory_printf("%s/%s", folder, store_segment_name(member->number).text),
                            member);
    if (!member->whole || !archive_packed_read(member->bytes, member->size, &packed))
        return 0;
    if (member->kind == ARCHIVE_NAMES)
        return write_member(store_names_path_new(folder, packed.id), member);
    struct binary *own =
        member->kind == ARCHIVE_BINARY ? binary_cache_find(cache, packed.id) : NULL;
    if (member->kind == ARCHIVE_BINARY && !own)
        adopt_binary(&packed, cache);
    binary_release(own);
    return 0;
}

/* Sums up the log of a recording: `version` is 0 if none of it can be read. */
static struct store_segment sum_of_log(const char *data, const char *id)
{
    char *folder = store_recording_folder_new(data, id);
    struct store_segments segments;
    struct store_segment sum = {0};

    store_segments_load(folder, &segments, NULL);
    vec_each (segment, &segments) {
        sum.version |= segment->version;
        sum.block_bytes += segment->block_bytes;
    }
    vec_free(&segments);
    free(folder);
    return sum;
}

static int settle_meta(const struct store_unpacked *unpacked, const char *path, const char *fault,
                       struct error *error)
{
    struct store_meta meta;

    if ((fault && !sum_of_log(unpacked->data, unpacked->id).version) ||
        store_recording_load(unpacked->data, unpacked->id, &meta, error))
        return error_set(error, -EBADMSG,
                         "%s %s, and none of its samples can be read; copy it again", path,
                         fault ?: "is damaged");
    if (fault) {
        struct store_loss loss = {.from_ns = meta.start_ns, .to_ns = meta.start_ns};
        const char *name = basename(path);
        snprintf(loss.text, sizeof loss.text,
                 "the file %.*s %s, so samples or names may be missing; copy it again",
                 (int)text_length_within(name, sizeof loss.text / 2), name, fault);
        vec_push(&meta.losses, loss);
    }
    meta.keep = true;
    meta.pinned = false;
    int result = store_recording_save(unpacked->data, &meta, error);
    store_meta_free(&meta);
    return result;
}

static int unpack_members(const struct archive *archive, const char *path,
                          struct binary_cache *cache, const struct store_unpacked *unpacked,
                          struct error *error)
{
    char *folder = store_recording_folder_new(unpacked->data, unpacked->id);
    int result = 0;

    vec_each (member, &archive->members)
        result = result ?: unpack_member(folder, member, cache);
    if (result)
        error_format(error, "cannot unpack %s in %s: %s; free some space, or set PROFD_DATA_DIR",
                     path, unpacked->data, strerror(-result));
    free(folder);
    return result ?: settle_meta(unpacked, path, archive->fault, error);
}

static int parse(const struct mapped_file *file, const char *path, struct archive *archive,
                 struct error *error)
{
    struct error cause;

    int result = archive_parse(file->bytes, file->size, archive, &cause);
    if (result)
        return error_set(error, result, "%s %s", path, cause.text);
    if (archive->members.count)
        return 0;
    return error_set(error, -ENOEXEC, "%s %s; copy it again", path,
                     !file->size ? "is empty"
                     : file->size < sizeof(struct archive_head) &&
                             *file->bytes == (uint8_t)*ARCHIVE_MAGIC
                         ? "is cut short"
                         : "holds no recording");
}

int store_unpack(const char *data, const char *path, struct binary_cache *cache,
                 struct store_unpacked *unpacked, struct error *error)
{
    struct archive archive = {0};
    struct mapped_file file;

    *unpacked = (struct store_unpacked){0};
    int result = mapped_file_open(&file, path);
    if (result == -ESPIPE)
        error_format(error, "%s is no plain file; save what it gives in one first", path);
    else if (result)
        error_format(error, "cannot read %s: %s", path, strerror(-result));
    result = result ?: parse(&file, path, &archive, error);
    if (!result) {
        choose_id(&archive, unpacked->id);
        result = make_place(data, unpacked, error)
                     ?: unpack_members(&archive, path, cache, unpacked, error);
    }
    vec_free(&archive.members);
    mapped_file_close(&file);
    return result;
}

/* If the stored one is the same recording with no less in it, it is kept from now on. */
static bool keep_if_same(const char *data, const char *id, const struct store_unpacked *unpacked,
                         const struct store_meta *meta)
{
    struct store_meta stored;
    struct error ignored;

    bool same =
        !store_recording_load(data, id, &stored, &ignored) && !stored.live &&
        stored.start_ns == meta->start_ns && stored.pid == meta->pid &&
        stored.losses.count <= meta->losses.count &&
        sum_of_log(data, id).block_bytes == sum_of_log(unpacked->data, meta->id).block_bytes;
    stored.keep = true;
    same = same && !store_recording_save(data, &stored, &ignored);
    store_meta_free(&stored);
    return same;
}

static int move_in(const char *data, const struct store_unpacked *unpacked, char id[WIRE_ID_SIZE],
                   struct error *error)
{
    char *from = store_recording_folder_new(unpacked->data, unpacked->id);
    struct store_meta meta;

    int result = store_recording_load(unpacked->data, unpacked->id, &meta, error) ?: -EEXIST;
    memcpy(id, unpacked->id, WIRE_ID_SIZE);
    for (uint16_t next = 2; result == -EEXIST && next; next++) {
        char *to = store_recording_folder_new(data, id);
        if (access(to, F_OK))
            result = rename(from, to) ? error_set(error, -errno, "cannot make %s: %m", to) : 0;
        else if (keep_if_same(data, id, unpacked, &meta))
            result = 1;
        else
            snprintf(id, WIRE_ID_SIZE, "%.9sx%u", unpacked->id, next);
        free(to);
    }
    store_meta_free(&meta);
    free(from);
    return result;
}

int store_import(const char *data, const char *path, char id[WIRE_ID_SIZE], struct error *error)
{
    char *binaries = store_binaries_folder_new(data);
    struct binary_cache *cache = binary_cache_new(binaries);
    struct store_unpacked unpacked;

    int result = store_unpack(data, path, cache, &unpacked, error);
    if (!result) {
        int lock = store_lock(data);
        result = binary_cache_keep_wanted(cache);
        if (result)
            error_format(error, "cannot keep the binaries of %s in %s: %s", path, binaries,
                         strerror(-result));
        result = result ?: move_in(data, &unpacked, id, error);
        store_unlock(lock);
    }
    store_unpacked_discard(&unpacked);
    binary_cache_free(cache);
    free(binaries);
    return result < 0 ? result : store_recording_sync(data, id, error) ?: result;
}
