/* Finds the daemon's socket and connects to it. */
#include "client/os/socket.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int os_socket_path(const char *wanted, char path[OS_SOCKET_PATH_SIZE])
{
    const char *runtime = secure_getenv("XDG_RUNTIME_DIR");
    int length;

    if (!wanted || !*wanted)
        wanted = secure_getenv("PROFD_SOCKET");
    if (wanted && *wanted)
        length = snprintf(path, OS_SOCKET_PATH_SIZE, "%s", wanted);
    else if (runtime && *runtime)
        length = snprintf(path, OS_SOCKET_PATH_SIZE, "%s/profd/socket", runtime);
    else
        length = snprintf(path, OS_SOCKET_PATH_SIZE, "/tmp/profd-%u/socket", geteuid());
    return length < OS_SOCKET_PATH_SIZE ? 0 : -ENAMETOOLONG;
}

int os_socket_connect(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct ucred peer;
    socklen_t peer_size = sizeof peer;
    int status;

    memcpy(address.sun_path, path, strnlen(path, sizeof address.sun_path - 1));
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    if (connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) < 0)
        status = -errno;
    else if (peer.uid == 0 || peer.uid == geteuid())
        return fd;
    else
        status = -EPERM;
    close(fd);
    return status;
}

ssize_t os_socket_send(int socket, const void *bytes, size_t size, int descriptor)
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(sizeof(int))];
    } control = {.space = {0}};
    struct iovec data = {(void *)bytes, size};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};

    if (descriptor >= 0) {
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        control.header.cmsg_len = CMSG_LEN(sizeof(int));
        memcpy(control.space + CMSG_LEN(0), &descriptor, sizeof descriptor);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    ssize_t sent = sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    return sent < 0 ? -errno : sent;
}
