/* Asks the kernel for a socket's address and its other end, without touching the socket. */
#include <arpa/inet.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "client/os/arithmetic.h"
#include "client/os/clock.h"
#include "client/os/proc.h"
#include "client/waits/sockets.h"

enum {
    UNIX_PATH_SIZE = 109,
    STATE_TIME_WAIT = 6,
};

/* The kernel answers within the call, so this never waits. It ends when `take` returns false. */
static void ask(const void *request, size_t size, uint16_t flags,
                bool (*take)(void *context, const char *answer, size_t size), void *context)
{
    _Alignas(struct nlmsghdr) char bytes[8192];
    struct nlmsghdr header = {.nlmsg_len = (uint32_t)NLMSG_LENGTH(size),
                              .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                              .nlmsg_flags = NLM_F_REQUEST | flags};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);

    memcpy(bytes, &header, sizeof header);
    memcpy(bytes + sizeof header, request, size);
    bool goes_on = fd >= 0 && send(fd, bytes, header.nlmsg_len, 0) > 0;
    for (ssize_t got; goes_on && (got = recv(fd, bytes, sizeof bytes, 0)) > 0;) {
        for (size_t at = 0; goes_on && at + sizeof header <= (size_t)got;
             at += NLMSG_ALIGN(header.nlmsg_len)) {
            memcpy(&header, bytes + at, sizeof header);
            goes_on = header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                      header.nlmsg_len >= sizeof header && at + header.nlmsg_len <= (size_t)got &&
                      take(context, bytes + at + sizeof header, header.nlmsg_len - sizeof header);
        }
    }
    os_close(&fd);
}

struct unix_socket {
    bool exists;
    uint32_t peer;
    char path[UNIX_PATH_SIZE];
};

static bool take_unix(void *context, const char *answer, size_t size)
{
    struct unix_socket *found = context;
    struct rtattr attribute;

    found->exists = true;
    for (size_t at = sizeof(struct unix_diag_msg); at + sizeof attribute <= size;
         at += RTA_ALIGN(attribute.rta_len)) {
        memcpy(&attribute, answer + at, sizeof attribute);
        if (attribute.rta_len < sizeof attribute || at + attribute.rta_len > size)
            break;
        const char *value = answer + at + sizeof attribute;
        size_t length = attribute.rta_len - sizeof attribute;
        if (attribute.rta_type == UNIX_DIAG_PEER && length == sizeof found->peer)
            memcpy(&found->peer, value, length);
        if (attribute.rta_type == UNIX_DIAG_NAME && length) {
            memcpy(found->path, value, least(length, sizeof found->path - 1));
            if (!*value)
                *found->path = '@';
        }
    }
    return false;
}

static struct unix_socket look_up_unix(uint32_t inode)
{
    struct unix_diag_req request = {.sdiag_family = AF_UNIX,
                                    .udiag_states = UINT32_MAX,
                                    .udiag_ino = inode,
                                    .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                                    .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
    struct unix_socket found = {0};

    ask(&request, sizeof request, 0, take_unix, &found);
    return found;
}

struct listing {
    struct sockets *sockets;
    uint8_t protocol;
};

/* So that both ends of a connection compare equal, where only one is a socket of IPv6. */
static void unmap(struct inet_socket *socket)
{
    struct inet_diag_sockid *id = &socket->id;

    if (socket->family != AF_INET6 || id->idiag_src[0] || id->idiag_src[1] ||
        id->idiag_src[2] != htonl(0xffff))
        return;
    socket->family = AF_INET;
    id->idiag_src[0] = id->idiag_src[3];
    id->idiag_dst[0] = id->idiag_dst[3];
    id->idiag_src[2] = id->idiag_src[3] = id->idiag_dst[2] = id->idiag_dst[3] = 0;
}

static bool take_inet(void *context, const char *answer, size_t size)
{
    struct listing *listing = context;
    struct sockets *sockets = listing->sockets;
    struct inet_diag_msg message;

    if (size < sizeof message || sockets->count == SOCKETS_MAX)
        return false;
    memcpy(&message, answer, sizeof message);
    sockets->inet[sockets->count] = (struct inet_socket){message.id, message.idiag_inode,
                                                         message.idiag_family, listing->protocol};
    unmap(&sockets->inet[sockets->count++]);
    return true;
}

static void list_inet(struct sockets *sockets)
{
    sockets->listed_ns = os_now_ns();
    sockets->count = 0;
    for (unsigned i = 0; i < 4; i++) {
        struct inet_diag_req_v2 request = {.sdiag_family = i & 1 ? AF_INET6 : AF_INET,
                                           .sdiag_protocol = i & 2 ? IPPROTO_UDP : IPPROTO_TCP,
                                           .idiag_states = 0xfff & ~(1u << STATE_TIME_WAIT)};
        ask(&request, sizeof request, NLM_F_DUMP, take_inet,
            &(struct listing){sockets, request.sdiag_protocol});
    }
}

static bool are_connected(const struct inet_socket *a, const struct inet_socket *b)
{
    return a->id.idiag_sport == b->id.idiag_dport && a->id.idiag_dport == b->id.idiag_sport &&
           a->protocol == b->protocol && a->family == b->family &&
           memcmp(a->id.idiag_src, b->id.idiag_dst, sizeof a->id.idiag_src) == 0 &&
           memcmp(a->id.idiag_dst, b->id.idiag_src, sizeof a->id.idiag_src) == 0;
}

static const struct inet_socket *find_inet(const struct sockets *sockets, uint64_t inode)
{
    for (size_t i = 0; i < sockets->count; i++)
        if (sockets->inet[i].inode == inode)
            return &sockets->inet[i];
    return NULL;
}

static uint64_t describe_inet(const struct sockets *sockets, const struct inet_socket *own,
                              char *text, size_t size)
{
    bool is_connected = own->id.idiag_dport, is_long = own->family == AF_INET6;
    char address[INET6_ADDRSTRLEN] = "";

    inet_ntop(own->family, is_connected ? own->id.idiag_dst : own->id.idiag_src, address,
              sizeof address);
    snprintf(text, size, "%s %s %s%s%s:%u", own->protocol == IPPROTO_TCP ? "TCP" : "UDP",
             is_connected ? "to" : "at", is_long ? "[" : "", address, is_long ? "]" : "",
             ntohs(is_connected ? own->id.idiag_dport : own->id.idiag_sport));
    for (size_t i = 0; is_connected && i < sockets->count; i++)
        if (are_connected(own, &sockets->inet[i]))
            return sockets->inet[i].inode;
    return 0;
}

uint64_t sockets_describe(struct sockets *sockets, uint64_t inode, uint64_t not_before_ns,
                          char *text, size_t size)
{
    struct unix_socket own = look_up_unix((uint32_t)inode);

    if (own.exists) {
        struct unix_socket named = *own.path || !own.peer ? own : look_up_unix(own.peer);
        if (*named.path)
            snprintf(text, size, "Unix %s %s", *own.path ? "at" : "to", named.path);
        else
            snprintf(text, size, "Unix socket:[%llu]", (unsigned long long)inode);
        return own.peer;
    }
    if (sockets->listed_ns < not_before_ns)
        list_inet(sockets);
    const struct inet_socket *inet = find_inet(sockets, inode);
    return inet ? describe_inet(sockets, inet, text, size) : 0;
}
