/* Carries a reply from the job that makes it to the connection that sends it. */
#include "daemon/serve/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define ROOM_BYTES (1ull << 30)

static int open_file(const char *folder)
{
    struct statvfs disk;
    bool roomy = statvfs(folder, &disk) == 0 && disk.f_bavail * disk.f_frsize > ROOM_BYTES;
    int fd = roomy ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;
    return fd >= 0 ? fd : memfd_create("profd-reply", MFD_CLOEXEC);
}

int spool_write(struct spool *spool, const char *folder, const void *bytes, size_t size)
{
    if (spool->fd < 0 && (spool->fd = open_file(folder)) < 0)
        return -errno;
    for (size_t done = 0; done < size;) {
        ssize_t written = write(spool->fd, (const char *)bytes + done, size - done);
        if (written < 0)
            return -errno;
        done += (size_t)written;
    }
    spool->size += size;
    return 0;
}

ssize_t spool_read(const struct spool *spool, uint64_t offset, void *buffer, size_t size)
{
    uint64_t left = spool->size - offset;
    return left ? pread(spool->fd, buffer, left < size ? left : size, (off_t)offset) : 0;
}

void spool_close(struct spool *spool)
{
    if (spool->fd >= 0)
        close(spool->fd);
}
