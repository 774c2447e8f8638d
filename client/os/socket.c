/* Finds the daemon's socket and connects to it. */
#include "client/os/socket.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "client/os/syscall.h"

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

struct ucred os_socket_peer(int socket)
{
    struct ucred peer = {.pid = -1, .uid = (uid_t)-1};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer;
}

int os_socket_new(int type)
{
    return (int)OS_SYSCALL(SYS_socket, AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int os_socket_accept(int listener)
{
    return (int)OS_SYSCALL(SYS_accept4, listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

int os_socket_connect(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    memcpy(address.sun_path, path, strnlen(path, sizeof address.sun_path - 1));
    int fd = os_socket_new(SOCK_STREAM);
    if (fd < 0)
        return fd;
    int status = connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ? -errno : -EPERM;
    uid_t uid = os_socket_peer(fd).uid;
    if (uid == 0 || uid == geteuid())
        return fd;
    os_close_fd(fd);
    return status;
}

union one_descriptor {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

ssize_t os_socket_send(int socket, const void *bytes, size_t size, int descriptor)
{
    union one_descriptor control = {.space = {0}};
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

ssize_t os_socket_receive(int socket, void *bytes, size_t size, int *descriptor)
{
    union one_descriptor control = {.space = {0}};
    struct iovec data = {bytes, size};
    /* With no room for a second descriptor, the kernel closes it. */
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t got = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

    *descriptor = -1;
    if (got >= 0 && control.header.cmsg_type == SCM_RIGHTS &&
        control.header.cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(descriptor, control.space + CMSG_LEN(0), sizeof *descriptor);
    return got < 0 ? -errno : got;
}
