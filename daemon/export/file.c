/* Writes an export to a file, so that nothing half-written ever stands under its name. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/export/job.h"

enum {
    LINKS_MAX = 40
};

static int refuse(struct error *error, int code, const char *path)
{
    const char *fix = code == -ENOENT ? "make its folder first, or choose another"
                      : code == -ENOSPC || code == -EDQUOT
                          ? "free some space, or choose another place"
                      : code == -EISDIR ? "name a file"
                                        : "choose another place";
    if (code == -ECANCELED)
        return error_set(error, code, "stopped before '%s' was written", path);
    return error_set(error, code, "cannot write '%s': %s; %s", path, strerror(-code), fix);
}

static bool is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

/* 1 for what is written in place, 0 for what is replaced or made, else why it cannot be. */
static int inspect(const char *path)
{
    struct stat status;

    if (is_standard_output(path))
        return 1;
    if (!*path || path[strlen(path) - 1] == '/')
        return *path ? -EISDIR : -ENOENT;
    if (stat(path, &status) < 0)
        return errno == ENOENT ? 0 : -errno;
    if (S_ISDIR(status.st_mode))
        return -EISDIR;
    return access(path, W_OK) < 0 ? -errno : !S_ISREG(status.st_mode);
}

static char *beside_new(const char *path, const char *name)
{
    char *copy = memory_copy(path, strlen(path));
    char *result = memory_printf("%s/%s", dirname(copy), name);
    free(copy);
    return result;
}

/* A symbolic link stays, and what it points to is replaced. */
static char *final_path_new(const char *path)
{
    char *final = memory_copy(path, strlen(path)), target[PATH_MAX];
    ssize_t length;

    for (int i = 0; i < LINKS_MAX && (length = readlink(final, target, sizeof target - 1)) > 0;
         i++) {
        target[length] = 0;
        char *next =
            *target == '/' ? memory_copy(target, (size_t)length) : beside_new(final, target);
        free(final);
        final = next;
    }
    return final;
}

struct draft {
    char *final, *path;
    int fd;
};

static int draft_begin(struct draft *draft, const char *path)
{
    draft->final = final_path_new(path);
    draft->path = beside_new(draft->final, ".profd-XXXXXX");
    draft->fd = mkostemp(draft->path, O_CLOEXEC);
    return draft->fd < 0 ? -errno : 0;
}

/* A folder that can be written may not be readable, and then this cannot be done. */
static void sync_folder_of(const char *path)
{
    char *folder = beside_new(path, ".");
    int fd = open(folder, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
    free(folder);
}

/* Gives it the final name if the result is 0, and else deletes it. */
static int draft_end(struct draft *draft, int result)
{
    if (draft->fd >= 0) {
        if (!result && fsync(draft->fd) < 0 && errno != EINVAL)
            result = -errno;
        if (close(draft->fd) < 0 && !result)
            result = -errno;
        if (!result && rename(draft->path, draft->final) < 0)
            result = -errno;
        if (result)
            unlink(draft->path);
        else
            sync_folder_of(draft->final);
    }
    free(draft->final);
    free(draft->path);
    return result;
}

int export_check_path(const char *path, struct error *error)
{
    int result = inspect(path);

    if (result == 0) {
        struct draft draft;
        result = draft_begin(&draft, path);
        draft_end(&draft, -ECANCELED);
    }
    return result < 0 ? refuse(error, result, path) : 0;
}

static int write_all(void *context, const void *bytes, size_t size)
{
    for (const char *at = bytes; size;) {
        ssize_t written = write(*(int *)context, at, size);
        if (written < 0 && errno != EINTR)
            return -errno;
        at += MAX(written, 0);
        size -= (size_t)MAX(written, 0);
    }
    return 0;
}

static int write_to(struct export *export, const char *path, int fd)
{
    size_t length = strlen(path);
    bool gzip = export->options.format == EXPORT_PPROF ||
                (length > 3 && strcasecmp(path + length - 3, ".gz") == 0);
    struct export_sink sink = {gzip ? EXPORT_GZIP : EXPORT_PLAIN, write_all, &fd};
    return export_write(export, &sink);
}

int export_save(struct export *export, const char *path, struct error *error)
{
    int result = inspect(path);

    if (is_standard_output(path)) {
        result = write_to(export, path, STDOUT_FILENO);
    } else if (result > 0) {
        int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        result = fd < 0 ? -errno : write_to(export, path, fd);
        if (fd >= 0)
            close(fd);
    } else if (result == 0) {
        struct draft draft;
        result = draft_begin(&draft, path);
        result = draft_end(&draft, result ? result : write_to(export, path, draft.fd));
    }
    return result ? refuse(error, result, path) : 0;
}
