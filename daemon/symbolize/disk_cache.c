/* The user's cache folder: KEY.cache holds some content and its CRC-32. */
#include "daemon/symbolize/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "daemon/base/sorted.h"
#include "daemon/base/vec.h"

#define SUFFIX ".cache"

enum {
    FOLDER_BYTES_MAX = 256 << 20,
    FILE_BYTES_MAX = FOLDER_BYTES_MAX / 4,
    KEY_DIGITS = 16,
    NAME_SIZE = 48,
};

struct cached {
    uint64_t start; /* when it was last used, in seconds */
    uint64_t bytes;
    char name[NAME_SIZE];
};

/* Takes the parent. Under sudo, HOME may be another user's: nothing is made or trusted there. */
static int open_own_folder(int parent, const char *name, bool make)
{
    struct stat status;

    if (make && parent >= 0)
        mkdirat(parent, name, 0700);
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent >= 0)
        close(parent);
    if (folder < 0 || (!fstat(folder, &status) && status.st_uid == geteuid()))
        return folder;
    close(folder);
    return -1;
}

static int open_folder(bool make)
{
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    int parent = -1;

    if (caches && *caches == '/')
        parent = open_own_folder(-1, caches, false);
    else if (home && *home == '/')
        parent = open_own_folder(open_own_folder(-1, home, false), ".cache", make);
    return open_own_folder(parent, "profd", make);
}

bool disk_cache_get(uint64_t key, struct mapped_file *file)
{
    char name[NAME_SIZE];
    uint32_t sum;
    int folder = open_folder(false);

    *file = (struct mapped_file){0};
    if (folder < 0)
        return false;
    snprintf(name, sizeof name, "%016" PRIx64 SUFFIX, key);
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    close(folder);
    if (fd < 0)
        return false;
    mapped_file_of(file, fd);
    futimens(fd, NULL);
    close(fd);
    if (file->size > sizeof sum) {
        memcpy(&sum, file->bytes + file->size - sizeof sum, sizeof sum);
        if (sum == crc32_z(0, file->bytes, file->size - sizeof sum))
            return true;
    }
    mapped_file_close(file);
    return false;
}

/* A draft that a killed process left counts too. */
static bool is_own_name(const char *name)
{
    return strlen(name) < NAME_SIZE && strspn(name, "0123456789abcdef") == KEY_DIGITS &&
           !strncmp(name + KEY_DIGITS, SUFFIX, strlen(SUFFIX));
}

static void make_room(DIR *folder, uint64_t bytes)
{
    VEC(struct cached) files = {0};
    struct stat status;

    for (struct dirent *entry; (entry = readdir(folder));) {
        if (!is_own_name(entry->d_name) || fstatat(dirfd(folder), entry->d_name, &status, 0))
            continue;
        struct cached file = {.start = (uint64_t)status.st_mtime,
                              .bytes = (uint64_t)status.st_size};
        memcpy(file.name, entry->d_name, strlen(entry->d_name));
        bytes += vec_push(&files, file)->bytes;
    }
    vec_sort(&files, sorted_compare);
    vec_each (file, &files)
        if (bytes > FOLDER_BYTES_MAX && !unlinkat(dirfd(folder), file->name, 0))
            bytes -= file->bytes;
    vec_free(&files);
}

/* A write past `ulimit -f` would end the process. */
static bool fits(size_t size)
{
    struct rlimit limit;
    return size <= FILE_BYTES_MAX && !getrlimit(RLIMIT_FSIZE, &limit) && size <= limit.rlim_cur;
}

void disk_cache_put(uint64_t key, const struct iovec *parts, size_t count)
{
    char name[NAME_SIZE], draft[NAME_SIZE];
    uint32_t sum = 0;
    size_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += parts[i].iov_len;
    int folder = fits(size + sizeof sum) ? open_folder(true) : -1;
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);

    if (!listing)
        return;
    make_room(listing, size + sizeof sum);
    snprintf(name, sizeof name, "%016" PRIx64 SUFFIX, key);
    snprintf(draft, sizeof draft, "%016" PRIx64 SUFFIX "-%d", key, gettid());
    int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0) {
        for (size_t i = 0; i < count; i++)
            if (parts[i].iov_len)
                sum = (uint32_t)crc32_z(sum, parts[i].iov_base, parts[i].iov_len);
        if (writev(fd, parts, (int)count) != (ssize_t)size ||
            write(fd, &sum, sizeof sum) != sizeof sum || renameat(folder, draft, folder, name))
            unlinkat(folder, draft, 0);
        close(fd);
    }
    closedir(listing);
}
