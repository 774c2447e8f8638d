/* The socket at which `profd attach` finds a client. */
#include "client/api/door.h"

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "client/os/proc.h"

enum {
    ANSWER_MS = 3000
};

static socklen_t address_of(const char *process, pid_t inner_pid, struct sockaddr_un *address)
{
    char path[64];
    struct stat namespace = {0};

    snprintf(path, sizeof path, "/proc/%s/ns/pid", process);
    stat(path, &namespace);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, WAKE_ADDRESS_FORMAT,
                          (unsigned long long)namespace.st_ino, inner_pid);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static struct ucred peer_of(int fd)
{
    struct ucred peer = {.pid = -1, .uid = (uid_t)-1};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer;
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int door_open(struct door *door)
{
    struct sockaddr_un address;
    socklen_t size = address_of("self", getpid(), &address);

    *door = (struct door){.listener = new_socket(), .visitor = -1};
    if (door->listener >= 0 && bind(door->listener, (struct sockaddr *)&address, size) == 0 &&
        listen(door->listener, 4) == 0)
        return 0;
    int status = -errno;
    os_close(&door->listener);
    /* Anyone can take an abstract name. Only a copy of ours in this process has a right to it. */
    if (status != -EADDRINUSE)
        return status;
    int other = door_knock(getpid());
    status = other >= 0 ? -EADDRINUSE : -EPERM;
    os_close(&other);
    return status;
}

void door_close(struct door *door)
{
    door_dismiss(door);
    os_close(&door->listener);
}

static void admit(struct door *door)
{
    int fd =
        door->listener < 0 ? -1 : accept4(door->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    uid_t uid = peer_of(fd).uid;
    if (door->visitor < 0 && (uid == 0 || uid == geteuid()))
        door->visitor = fd;
    else
        close(fd);
}

enum door_news door_check(struct door *door, struct wake_request *request)
{
    admit(door);
    if (door->visitor < 0)
        return DOOR_QUIET;
    *request = (struct wake_request){0};
    ssize_t size = recv(door->visitor, request, sizeof *request, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
        return DOOR_QUIET;
    if (door->has_asked)
        return DOOR_LEFT;
    if (size < (ssize_t)sizeof *request) {
        door_dismiss(door);
        return DOOR_QUIET;
    }
    door->has_asked = true;
    return DOOR_REQUEST;
}

void door_reply(struct door *door, const struct wake_reply *reply)
{
    send(door->visitor, reply, sizeof *reply, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void door_dismiss(struct door *door)
{
    os_close(&door->visitor);
    door->has_asked = false;
}

int door_knock(pid_t pid)
{
    struct sockaddr_un address;
    char process[16];
    pid_t inner_pid = (pid_t)os_task_status(pid, pid, "\nNSpid:", 10);

    snprintf(process, sizeof process, "%d", pid);
    socklen_t size = address_of(process, inner_pid ? inner_pid : pid, &address);
    int fd = new_socket();
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, size) == 0 && peer_of(fd).pid == pid)
        return fd;
    os_close(&fd);
    return -ECONNREFUSED;
}

static bool await_packet(int connection)
{
    return poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, ANSWER_MS) > 0;
}

int door_ask(int connection, const struct wake_request *request, struct wake_reply *reply)
{
    if (send(connection, request, sizeof *request, MSG_NOSIGNAL) < 0)
        return -EBUSY;
    if (!await_packet(connection))
        return -ETIMEDOUT;
    if (recv(connection, reply, sizeof *reply, 0) < (ssize_t)sizeof *reply)
        return -EBUSY;
    reply->message[sizeof reply->message - 1] = 0;
    return 0;
}

void door_leave(int connection)
{
    shutdown(connection, SHUT_WR);
    await_packet(connection);
    close(connection);
}
