/* Where the data folder is, and what lies where in it. */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/store/catalog.h"

#define LEAST_ROOM_BYTES (32 << 10)

/* The XDG rules say to ignore a relative path. */
static const char *absolute_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value == '/' ? value : NULL;
}

int store_data_folder_new(char **data, struct error *error)
{
    const char *chosen = getenv("PROFD_DATA_DIR");
    const char *state = absolute_variable("XDG_STATE_HOME"), *home = absolute_variable("HOME");
    *data = NULL;
    if (chosen && home && strncmp(chosen, "~/", 2) == 0) /* as in a unit file, with no shell */
        *data = memory_printf("%s%s", home, chosen + 1);
    else if (chosen && *chosen)
        *data = memory_printf("%s", chosen);
    else if (state)
        *data = memory_printf("%s/profd", state);
    else if (home)
        *data = memory_printf("%s/.local/state/profd", home);
    else
        return error_set(error, -ENOENT,
                         "there is no folder for recordings, since HOME is not set; "
                         "set PROFD_DATA_DIR");
    return 0;
}

char *store_binaries_folder_new(const char *data)
{
    return memory_printf("%s/binaries", data);
}

char *store_recording_folder_new(const char *data, const char *id)
{
    return memory_printf("%s/recordings/%s", data, id);
}

char *store_names_path_new(const char *folder, const char *binary_id)
{
    return memory_printf("%s/%s" STORE_NAMES_SUFFIX, folder, binary_id);
}

int store_data_folder_make(const char *data, struct error *error)
{
    char *path = store_recording_folder_new(data, "");
    int result = 0;
    for (char *slash = path; !result && (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        if (mkdir(path, 0700) && errno != EEXIST)
            result = -errno;
        *slash = '/';
    }
    if (!result && access(path, R_OK | W_OK | X_OK))
        result = -errno;
    free(path);
    if (result)
        return error_set(error, result,
                         "cannot store recordings in %s: %s; set PROFD_DATA_DIR to a folder that "
                         "you can write",
                         data, strerror(-result));
    return 0;
}

/* By trying, since free blocks say nothing of quotas. */
int store_data_folder_check_room(const char *data, struct error *error)
{
    char *path = memory_printf("%s/.profd-draft-XXXXXX", data);
    int fd = mkostemp(path, O_CLOEXEC);
    int failure = fd < 0 ? errno : 0;

    if (fd >= 0) {
        unlink(path);
        failure = posix_fallocate(fd, 0, LEAST_ROOM_BYTES);
        close(fd);
    }
    free(path);
    if (failure == ENOSPC || failure == EDQUOT)
        return error_set(
            error, -failure,
            "cannot store a recording in %s: %s; free some space, or set PROFD_DATA_DIR", data,
            strerror(failure));
    return 0;
}

uint64_t store_folder_bytes(const char *folder)
{
    char *roots[] = {(char *)folder, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    uint64_t bytes = 0;

    for (FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F)
            bytes += (uint64_t)entry->fts_statp->st_blocks * S_BLKSIZE;
    if (walk)
        fts_close(walk);
    return bytes;
}
