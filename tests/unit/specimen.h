/* Real ELF files for tests: the workloads beside the test, and copies that can be damaged. */
#ifndef PROFD_TESTS_SPECIMEN_H
#define PROFD_TESTS_SPECIMEN_H

#include <fcntl.h>
#include <libgen.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/base/bytes.h"

static inline char *specimen_path_new(const char *name)
{
    char *own = realpath("/proc/self/exe", NULL),
         *path = memory_printf("%s/%s", dirname(own), name);
    free(own);
    return path;
}

static inline struct bytes specimen_read_path(const char *path)
{
    int fd = open(path, O_RDONLY);
    struct bytes bytes = {0};
    off_t size = lseek(fd, 0, SEEK_END);

    if (size <= 0 || pread(fd, vec_reserve(&bytes, (size_t)size), (size_t)size, 0) != size)
        abort();
    bytes.count = (size_t)size;
    close(fd);
    return bytes;
}

static inline struct bytes specimen_read(const char *name)
{
    char *path = specimen_path_new(name);
    struct bytes bytes = specimen_read_path(path);
    free(path);
    return bytes;
}

/* A descriptor of a new file that holds the bytes. */
static inline int specimen_file(const void *bytes, size_t size)
{
    int fd = memfd_create("specimen", MFD_CLOEXEC);
    if (write(fd, bytes, size) != (ssize_t)size)
        abort();
    return fd;
}

#endif
