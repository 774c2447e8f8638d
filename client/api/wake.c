/* The socket at which `profd attach` finds a client. */
#include "client/api/wake.h"

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "client/os/proc.h"
#include "client/os/socket.h"
#include "client/os/syscall.h"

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

int wake_listen(struct wake_socket *wake)
{
    struct sockaddr_un address;
    socklen_t size = address_of("self", getpid(), &address);

    *wake = (struct wake_socket){.listener = os_socket_new(SOCK_SEQPACKET), .caller = -1};
    if (wake->listener >= 0 && bind(wake->listener, (struct sockaddr *)&address, size) == 0 &&
        listen(wake->listener, 4) == 0)
        return 0;
    int status = wake->listener < 0 ? wake->listener : -errno;
    os_close(&wake->listener);
    /* Anyone can take an abstract name. Only a copy of ours in this process has a right to it. */
    if (status != -EADDRINUSE)
        return status;
    int other = wake_connect(getpid());
    status = other >= 0 ? -EADDRINUSE : -EPERM;
    os_close(&other);
    return status;
}

void wake_close(struct wake_socket *wake)
{
    wake_hang_up(wake);
    os_close(&wake->listener);
}

static void admit(struct wake_socket *wake)
{
    int fd = wake->listener < 0 ? -1 : os_socket_accept(wake->listener);
    if (fd < 0)
        return;
    uid_t uid = os_socket_peer(fd).uid;
    if (wake->caller < 0 && (uid == 0 || uid == geteuid()))
        wake->caller = fd;
    else
        os_close_fd(fd);
}

enum wake_event wake_check(struct wake_socket *wake, struct wake_request *request)
{
    admit(wake);
    if (wake->caller < 0)
        return WAKE_NOTHING;
    *request = (struct wake_request){0};
    ssize_t size = recv(wake->caller, request, sizeof *request, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
        return WAKE_NOTHING;
    if (wake->has_asked)
        return WAKE_CALLER_LEFT;
    if (size < (ssize_t)offsetof(struct wake_request, heap_bytes)) {
        wake_hang_up(wake);
        return WAKE_NOTHING;
    }
    wake->has_asked = true;
    return WAKE_REQUESTED;
}

void wake_answer(struct wake_socket *wake, const struct wake_reply *reply)
{
    send(wake->caller, reply, sizeof *reply, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void wake_hang_up(struct wake_socket *wake)
{
    os_close(&wake->caller);
    wake->has_asked = false;
}

int wake_connect(pid_t pid)
{
    struct sockaddr_un address;
    char process[16];
    pid_t inner_pid = (pid_t)os_task_status(pid, pid, "\nNSpid:", 10);

    snprintf(process, sizeof process, "%d", pid);
    socklen_t size = address_of(process, inner_pid ? inner_pid : pid, &address);
    int fd = os_socket_new(SOCK_SEQPACKET);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, size) == 0 &&
        os_socket_peer(fd).pid == pid)
        return fd;
    os_close(&fd);
    return -ECONNREFUSED;
}

static bool await_packet(int connection)
{
    return poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, ANSWER_MS) > 0;
}

int wake_ask(int connection, const struct wake_request *request, struct wake_reply *reply)
{
    if (send(connection, request, sizeof *request, MSG_NOSIGNAL) < 0)
        return -EBUSY;
    if (!await_packet(connection))
        return -ETIMEDOUT;
    reply->heap_bytes = 0;
    if (recv(connection, reply, sizeof *reply, 0) <
        (ssize_t)offsetof(struct wake_reply, heap_bytes))
        return -EBUSY;
    reply->message[sizeof reply->message - 1] = 0;
    return 0;
}

void wake_disconnect(int connection)
{
    shutdown(connection, SHUT_WR);
    await_packet(connection);
    os_close_fd(connection);
}
