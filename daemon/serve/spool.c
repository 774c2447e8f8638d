/* Carries a body between the daemon and a worker. */
#include "daemon/serve/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define ROOM_BYTES (1ull << 30)

static int open_file(const char *folder)
{
    struct statvfs disk;
    bool roomy =
        folder && statvfs(folder, &disk) == 0 && disk.f_bavail * disk.f_frsize > ROOM_BYTES;
    int fd = roomy ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;
    return fd >= 0 ? fd : memfd_create("profd-spool", MFD_CLOEXEC);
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
    *spool = (struct spool){.fd = -1};
}

union one_descriptor {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

int spool_send(int channel, const void *message, size_t size, int fd)
{
    union one_descriptor control = {.space = {0}};
    struct msghdr packet = {.msg_iov = &(struct iovec){(void *)message, size},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = fd < 0 ? 0 : sizeof control};

    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(control.space + CMSG_LEN(0), &fd, sizeof fd);
    return sendmsg(channel, &packet, MSG_NOSIGNAL) < 0 ? -EPIPE : 0;
}

int spool_receive(int channel, void *message, size_t size, int *fd)
{
    union one_descriptor control;
    struct msghdr packet = {.msg_iov = &(struct iovec){message, size},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};

    ssize_t got = recvmsg(channel, &packet, MSG_CMSG_CLOEXEC);
    if (got != (ssize_t)size)
        return got < 0 && errno == EAGAIN ? -EAGAIN : -EPIPE;
    if (packet.msg_controllen)
        memcpy(fd, control.space + CMSG_LEN(0), sizeof *fd);
    return 0;
}
