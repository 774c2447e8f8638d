/* One connection to the daemon's socket. */
#include "daemon/serve/peer.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/serve/server.h"

enum {
    DESCRIPTORS_AT_ONCE = 16
};

struct peer *peer_new(uv_loop_t *loop, int fd, int pid, unsigned *open_count)
{
    struct peer *peer = memory_new(sizeof *peer);
    if (uv_poll_init(loop, &peer->poll, fd) < 0) {
        close(fd);
        free(peer);
        return NULL;
    }
    peer->poll.data = peer;
    peer->fd = fd;
    peer->pid = pid;
    peer->open_count = open_count;
    ++*open_count;
    return peer;
}

void peer_close(struct peer *peer)
{
    uv_close((uv_handle_t *)&peer->poll, server_free_handle_data);
    close(peer->fd);
    vec_each (fd, &peer->descriptors)
        close(*fd);
    vec_free(&peer->descriptors);
    vec_free(&peer->early);
    --*peer->open_count;
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct peer *peer = poll->data;
    if (status < 0)
        peer->watched = 0; /* libuv has stopped it */
    peer->on_ready(peer);
}

void peer_watch(struct peer *peer, int events)
{
    if (events != peer->watched)
        uv_poll_start(&peer->poll, events, on_poll);
    peer->watched = events;
}

static void collect_descriptors(struct peer *peer, struct msghdr *message)
{
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
            continue;
        for (size_t at = 0; at < part->cmsg_len - CMSG_LEN(0); at += sizeof(int)) {
            int fd;
            memcpy(&fd, CMSG_DATA(part) + at, sizeof fd);
            vec_push(&peer->descriptors, fd);
        }
    }
}

ssize_t peer_receive(struct peer *peer, void *buffer, size_t size, struct error *error)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(DESCRIPTORS_AT_ONCE * sizeof(int))];
    struct iovec data = {buffer, size};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};

    ssize_t got = recvmsg(peer->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    /* A client that dies with advice unread gives ECONNRESET, after all its bytes. */
    if (got < 0)
        return errno == EAGAIN || errno == EINTR ? -EAGAIN : 0;
    collect_descriptors(peer, &message);
    if (message.msg_flags & MSG_CTRUNC)
        return error_set(error, -EMFILE,
                         "it passed more than %d descriptors at once, or the daemon has run out "
                         "(raise 'ulimit -n')",
                         DESCRIPTORS_AT_ONCE);
    return got;
}

void peer_send(const struct peer *peer, const void *record, size_t size)
{
    send(peer->fd, record, size, MSG_DONTWAIT | MSG_NOSIGNAL);
}
