/* Asks the kernel for a socket's address and its other end, without touching the socket. */
#ifndef PROFD_WAITS_SOCKETS_H
#define PROFD_WAITS_SOCKETS_H

#include <linux/inet_diag.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SOCKETS_MAX = 16384
};

/* Those of TCP and UDP, which the kernel lists but cannot look up. A zeroed one is empty. */
struct sockets {
    uint64_t listed_ns;
    size_t count;
    struct inet_socket {
        struct inet_diag_sockid id;
        uint32_t inode;
        uint8_t family, protocol;
    } inet[SOCKETS_MAX];
};

/*
 * Leaves the text alone if the socket is of another kind or another network namespace. Returns the
 * inode of its other end, or 0. The answer is no older than not_before_ns.
 */
uint64_t sockets_describe(struct sockets *sockets, uint64_t inode, uint64_t not_before_ns,
                          char *text, size_t size);

#endif
