/* Finds the daemon's socket and connects to it. */
#ifndef PROFD_OS_SOCKET_H
#define PROFD_OS_SOCKET_H

#include <stddef.h>
#include <sys/types.h>

enum {
    OS_SOCKET_PATH_SIZE = 108
};

/* Copies wanted, or else PROFD_SOCKET or the default, into path. -ENAMETOOLONG if it is cut. */
int os_socket_path(const char *wanted, char path[OS_SOCKET_PATH_SIZE]);

/*
 * Returns a connected, non-blocking descriptor. -EPERM if the listener is neither this user nor
 * root, since stack bytes must not reach a stranger. Never blocks; async-signal-safe.
 */
int os_socket_connect(const char *path);

/* Sends without blocking or SIGPIPE, with a descriptor unless it is -1. Async-signal-safe. */
ssize_t os_socket_send(int socket, const void *bytes, size_t size, int descriptor);

#endif
