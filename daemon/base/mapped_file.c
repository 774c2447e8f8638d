/* A whole regular file in memory, to be read. */
#include "daemon/base/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct mapped_file empty = {(const uint8_t *)"", 0};

int mapped_file_of(struct mapped_file *file, int fd)
{
    struct stat status;

    *file = empty;
    if (fstat(fd, &status))
        return -errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -ESPIPE;
    if (!status.st_size)
        return 0;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return -errno;
    *file = (struct mapped_file){bytes, (size_t)status.st_size};
    return 0;
}

int mapped_file_open(struct mapped_file *file, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    *file = empty;
    if (fd < 0)
        return -errno;
    int result = mapped_file_of(file, fd);
    close(fd);
    return result;
}

void mapped_file_close(struct mapped_file *file)
{
    if (file->size)
        munmap((void *)file->bytes, file->size);
    *file = empty;
}
