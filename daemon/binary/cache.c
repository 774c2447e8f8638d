/* The binaries that recordings refer to: FOLDER/ID is a copy, and FOLDER/ID.origin says whence. */
#include "daemon/binary/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/base/map.h"
#include "daemon/base/vec.h"
#include "daemon/binary/digest.h"
#include "daemon/binary/file.h"

#define ORIGIN_SUFFIX ".origin"
#define LINK_SUFFIX ".profd-link"
#define DRAFT_SUFFIX ".profd-draft-"
#define HEX_DIGITS "0123456789abcdef"

enum {
    IDLE_MAX =
        32, /* binaries that nobody uses stay open, since a build runs them again and again */
    STAMPS_MAX = 4096,
    LARGE_BYTES = 4 << 20,
};

struct entry {
    struct binary *binary; /* the best file known */
    char *origin;
    uint64_t last_used;
    bool used; /* by a stack, so that a better file must be kept too */
    bool wanted;
};

struct binary_cache {
    char *folder;
    pthread_mutex_t copy_lock; /* held while the folder changes; taken first */
    pthread_mutex_t lock;
    struct map entries; /* by the hash of the ID */
    struct map stamps;  /* of a file that was adopted -> the hash of its ID */
    uint64_t clock;
    size_t wanted_count;
};

static uint64_t key_of(const char *id)
{
    return digest_of(id, strlen(id)) | 1;
}

static char *link_target_new(const char *path)
{
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    return size > 0 ? memory_copy(target, (size_t)size) : NULL;
}

static bool is_symlink(const char *path)
{
    struct stat status;
    return !lstat(path, &status) && S_ISLNK(status.st_mode);
}

struct binary_cache *binary_cache_new(const char *folder)
{
    struct binary_cache *cache = memory_new(sizeof *cache);
    *cache = (struct binary_cache){.folder = memory_copy(folder, strlen(folder)),
                                   .copy_lock = PTHREAD_MUTEX_INITIALIZER,
                                   .lock = PTHREAD_MUTEX_INITIALIZER};
    return cache;
}

static void entry_free(struct entry *entry)
{
    binary_release(entry->binary);
    free(entry->origin);
    free(entry);
}

void binary_cache_free(struct binary_cache *cache)
{
    if (!cache)
        return;
    map_each (slot, &cache->entries)
        entry_free(slot->pointer);
    map_free(&cache->entries);
    map_free(&cache->stamps);
    free(cache->folder);
    free(cache);
}

static bool is_idle(const struct entry *entry)
{
    return !entry->wanted && !binary_is_shared(entry->binary);
}

static void forget(struct binary_cache *cache, struct entry *entry)
{
    map_remove(&cache->entries, key_of(binary_id(entry->binary)));
    entry_free(entry);
}

/* Closes the idle binaries that are not among the last few used, or are still a client's file. */
static void close_idle(struct binary_cache *cache, bool borrowed_too)
{
    VEC(struct entry *) doomed = {0};
    map_each (slot, &cache->entries) {
        struct entry *entry = slot->pointer;
        if (is_idle(entry) && (cache->clock - entry->last_used > IDLE_MAX ||
                               (borrowed_too && !binary_is_kept(entry->binary))))
            vec_push(&doomed, entry);
    }
    vec_each (entry, &doomed)
        forget(cache, *entry);
    vec_free(&doomed);
}

static struct entry *add_entry(struct binary_cache *cache, struct binary *binary, char *origin)
{
    struct entry *entry = memory_new(sizeof *entry);
    if (++cache->clock % (IDLE_MAX / 4) == 0)
        close_idle(cache, false);
    *entry = (struct entry){.binary = binary, .origin = origin, .last_used = cache->clock};
    map_put_pointer(&cache->entries, key_of(binary_id(binary)), entry);
    return entry;
}

/* Among the open binaries, else in the folder. The ID may come from a request. */
static struct entry *find_entry(struct binary_cache *cache, const char *id)
{
    size_t length = strspn(id, HEX_DIGITS);
    if (!length || length >= BINARY_ID_SIZE || id[length])
        return NULL;
    struct entry *entry = map_get_pointer(&cache->entries, key_of(id));
    if (entry)
        return entry;

    char *path = memory_printf("%s/%s" ORIGIN_SUFFIX, cache->folder, id);
    char *origin = link_target_new(path);
    *strrchr(path, '.') = 0;
    struct binary *binary = binary_new(open(path, O_RDONLY | O_CLOEXEC), id);
    free(path);
    if (!binary) {
        free(origin);
        return NULL;
    }
    entry = add_entry(cache, binary, origin);
    entry->used = true;
    return entry;
}

static struct binary *hand_out(struct binary_cache *cache, struct entry *entry)
{
    if (!entry)
        return NULL;
    entry->last_used = cache->clock;
    return binary_retain(entry->binary);
}

static void set_wanted(struct binary_cache *cache, struct entry *entry, bool wanted)
{
    cache->wanted_count += (size_t)wanted - (size_t)entry->wanted;
    entry->wanted = wanted;
}

/* Takes the binary and its origin, and gives the best one with that ID. */
static struct binary *admit(struct binary_cache *cache, struct binary *binary, char *origin,
                            uint64_t stamp)
{
    struct entry *namesake = find_entry(cache, binary_id(binary));
    if (namesake)
        binary_tell_apart(binary, namesake->binary); /* may change its ID */
    if (cache->stamps.count >= STAMPS_MAX)
        map_free(&cache->stamps);
    map_put(&cache->stamps, stamp, key_of(binary_id(binary)));

    struct entry *entry = find_entry(cache, binary_id(binary));
    if (!entry)
        return hand_out(cache, add_entry(cache, binary, origin));
    if (binary_is_better(binary, entry->binary) || !binary_is_intact(entry->binary)) {
        binary_release(entry->binary);
        entry->binary = binary_retain(binary);
        set_wanted(cache, entry, entry->used);
    }
    binary_release(binary);
    free(entry->origin);
    entry->origin = origin;
    return hand_out(cache, entry);
}

struct binary *binary_cache_adopt(struct binary_cache *cache, int fd)
{
    struct stat status = {0};
    char link[32];

    if (fstat(fd, &status))
        return NULL;
    pthread_mutex_lock(&cache->lock);
    struct entry *entry =
        map_get_pointer(&cache->entries, map_get(&cache->stamps, binary_stamp(&status)));
    struct binary *binary =
        entry && binary_is_intact(entry->binary) ? hand_out(cache, entry) : NULL;
    pthread_mutex_unlock(&cache->lock);
    if (binary) {
        close(fd);
        return binary;
    }

    if (!(binary = binary_new(fd, NULL)))
        return NULL;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    char *origin = link_target_new(link);
    pthread_mutex_lock(&cache->lock);
    binary = admit(cache, binary, origin, binary_stamp(&status));
    pthread_mutex_unlock(&cache->lock);
    return binary;
}

void binary_cache_want(struct binary_cache *cache, struct binary *binary)
{
    pthread_mutex_lock(&cache->lock);
    struct entry *entry =
        find_entry(cache, binary_id(binary)) ?: add_entry(cache, binary_retain(binary), NULL);
    entry->used = true;
    set_wanted(cache, entry, entry->wanted || !binary_is_kept(entry->binary));
    pthread_mutex_unlock(&cache->lock);
}

void binary_cache_want_deleted(struct binary_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    map_each (slot, &cache->entries) {
        struct entry *entry = slot->pointer;
        if (binary_is_kept(entry->binary) && !binary_is_intact(entry->binary))
            set_wanted(cache, entry, true);
    }
    pthread_mutex_unlock(&cache->lock);
}

bool binary_cache_has_wanted(struct binary_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    bool any = cache->wanted_count;
    pthread_mutex_unlock(&cache->lock);
    return any;
}

/* The copy gets its name only when it is whole, so a crash leaves no half of a binary in use. */
static int keep(const struct binary_cache *cache, struct binary *binary, const char *origin)
{
    char *path = memory_printf("%s/%s", cache->folder, binary_id(binary));
    char *partial = memory_printf("%s" DRAFT_SUFFIX "XXXXXX", path),
         *link = memory_printf("%s" ORIGIN_SUFFIX, path);

    mkdir(cache->folder, 0700);
    int copy = mkostemp(partial, O_CLOEXEC);
    int status = copy < 0 ? -errno : binary_copy(binary, copy);
    if (!status && origin) {
        if (is_symlink(link))
            unlink(link);
        status = symlink(origin, link) && errno != EEXIST ? -errno : 0;
    }
    if (!status && rename(partial, path))
        status = -errno;
    if (!status)
        binary_use_copy(binary, copy);
    if (copy >= 0) {
        close(copy);
        unlink(partial);
    }
    free(path);
    free(partial);
    free(link);
    return status;
}

/* Called with both locks, and lets go of the inner one meanwhile. A wanted entry stays put. */
static int keep_entry(struct binary_cache *cache, struct entry *entry)
{
    struct binary *binary = binary_retain(entry->binary);
    char *origin = entry->origin ? memory_copy(entry->origin, strlen(entry->origin)) : NULL;

    pthread_mutex_unlock(&cache->lock);
    int status = keep(cache, binary, origin);
    pthread_mutex_lock(&cache->lock);
    if (status == -ESTALE) /* its bytes are gone, so trying again cannot help */
        status = 0;
    if (!status && entry->binary == binary)
        set_wanted(cache, entry, false);
    binary_release(binary);
    free(origin);
    return status;
}

int binary_cache_keep_wanted(struct binary_cache *cache)
{
    VEC(struct entry *) wanted = {0};
    int status = 0;

    pthread_mutex_lock(&cache->copy_lock);
    pthread_mutex_lock(&cache->lock);
    map_each (slot, &cache->entries)
        if (((struct entry *)slot->pointer)->wanted)
            vec_push(&wanted, slot->pointer);
    vec_each (entry, &wanted)
        status = keep_entry(cache, *entry) ?: status;
    pthread_mutex_unlock(&cache->lock);
    pthread_mutex_unlock(&cache->copy_lock);
    vec_free(&wanted);
    return status;
}

struct binary *binary_cache_find(struct binary_cache *cache, const char *id)
{
    pthread_mutex_lock(&cache->lock);
    struct entry *entry = find_entry(cache, id);
    /* Another process may have replaced the copy with a better one. */
    if (entry && is_idle(entry) && binary_is_kept(entry->binary) &&
        !binary_is_intact(entry->binary)) {
        forget(cache, entry);
        entry = find_entry(cache, id);
    }
    struct binary *binary = hand_out(cache, entry);
    pthread_mutex_unlock(&cache->lock);
    return binary;
}

char *binary_cache_origin_new(struct binary_cache *cache, const char *id)
{
    pthread_mutex_lock(&cache->lock);
    struct entry *entry = find_entry(cache, id);
    char *origin =
        entry && entry->origin ? memory_copy(entry->origin, strlen(entry->origin)) : NULL;
    pthread_mutex_unlock(&cache->lock);
    return origin;
}

char *binary_cache_place_new(struct binary_cache *cache, struct binary *binary)
{
    char *origin = binary_cache_origin_new(cache, binary_id(binary));
    uint64_t size;

    if (origin && !binary_is_kept(binary) && binary_is_at(binary, origin, &size) &&
        size > LARGE_BYTES)
        return origin;
    free(origin);
    return NULL;
}

char *binary_cache_link_path_new(const struct binary_cache *cache, const char *id)
{
    return memory_printf("%s/%s" LINK_SUFFIX, cache->folder, id);
}

void binary_cache_link(struct binary_cache *cache, const char *id, const char *path)
{
    char *link = binary_cache_link_path_new(cache, id), *target = link_target_new(link);

    if (target && strcmp(target, path) != 0)
        unlink(link);
    mkdir(cache->folder, 0700);
    /* With no link, only source and assembly are missed. */
    (void)!symlink(path, link);
    free(target);
    free(link);
}

/*
 * The folder may hold other people's files, under any name. A copy of ours is for its owner alone,
 * and either has its origin beside it or is named by the ID that its own bytes give.
 */
static bool is_own_copy(const char *path, const char *origin, const char *id)
{
    if (is_symlink(origin))
        return true;
    struct binary *binary = binary_new(open(path, O_RDONLY | O_CLOEXEC), NULL);
    bool own = binary && strcmp(binary_id(binary), id) == 0;
    binary_release(binary);
    return own;
}

static bool delete_unless_open(struct binary_cache *cache, const char *path, const char *id)
{
    pthread_mutex_lock(&cache->lock);
    struct entry *entry = map_get_pointer(&cache->entries, key_of(id));
    bool idle = !entry || is_idle(entry);
    if (entry && idle)
        forget(cache, entry);
    bool deleted = idle && !unlink(path);
    pthread_mutex_unlock(&cache->lock);
    return deleted;
}

/* Returns the bytes that the file still takes, if it is ours. */
static uint64_t sweep_file(struct binary_cache *cache, const char *name, const char *id,
                           bool in_use)
{
    char *path = memory_printf("%s/%s", cache->folder, name);
    char *origin = memory_printf("%s/%s" ORIGIN_SUFFIX, cache->folder, id);
    const char *suffix = name + strlen(id);
    struct stat status = {0};

    bool own = !lstat(path, &status) && S_ISREG(status.st_mode) && !(status.st_mode & 0177) &&
               (*suffix ? !strncmp(suffix, DRAFT_SUFFIX, strlen(DRAFT_SUFFIX))
                        : is_own_copy(path, origin, id));
    if (!in_use && S_ISLNK(status.st_mode) && !strcmp(suffix, LINK_SUFFIX))
        delete_unless_open(cache, path, id);
    bool deleted = own && !in_use && delete_unless_open(cache, path, id);
    if (deleted && !*suffix && is_symlink(origin))
        unlink(origin);
    free(path);
    free(origin);
    return own && !deleted ? (uint64_t)status.st_size : 0;
}

uint64_t binary_cache_sweep(struct binary_cache *cache,
                            bool (*in_use)(const char *id, void *context), void *context)
{
    uint64_t bytes = 0;
    pthread_mutex_lock(&cache->copy_lock);
    DIR *folder = opendir(cache->folder);
    for (struct dirent *file; folder && (file = readdir(folder));) {
        char id[BINARY_ID_SIZE];
        if (sscanf(file->d_name, "%64[" HEX_DIGITS "]", id) == 1)
            bytes += sweep_file(cache, file->d_name, id, in_use(id, context));
    }
    if (folder)
        closedir(folder);
    pthread_mutex_lock(&cache->lock);
    close_idle(cache, true);
    pthread_mutex_unlock(&cache->lock);
    pthread_mutex_unlock(&cache->copy_lock);
    return bytes;
}
