/* Finds the daemon's socket and connects to it. */
#ifndef PROFD_OS_SOCKET_H
#define PROFD_OS_SOCKET_H

#include <stddef.h>
#include <sys/socket.h>
#include <sys/types.h>

enum {
    OS_SOCKET_PATH_SIZE = 108
};

/* Copies wanted, or else PROFD_SOCKET or the default, into path. -ENAMETOOLONG if it is cut. */
int os_socket_path(const char *wanted, char path[OS_SOCKET_PATH_SIZE]);

/* Unix sockets that never block. Each returns a descriptor, or a negative errno. */
int os_socket_new(int type);
int os_socket_accept(int listener);

/*
 * Returns a connected, non-blocking descriptor. -EPERM if the listener is neither this user nor
 * root, since stack bytes must not reach a stranger. Never blocks; async-signal-safe.
 */
int os_socket_connect(const char *path);

/* Sends without blocking or SIGPIPE, with a descriptor unless it is -1. Async-signal-safe. */
ssize_t os_socket_send(int socket, const void *bytes, size_t size, int descriptor);

/* Receives without blocking. *descriptor is the one that came with the bytes, or -1. */
ssize_t os_socket_receive(int socket, void *bytes, size_t size, int *descriptor);

/* Who is at the other end, in our own namespaces. The pid is -1 if that is unknown. */
struct ucred os_socket_peer(int socket);

#endif
