/* Lists the descriptors that a sleeper's system call watches. */
#ifndef PROFD_WAITS_WATCHED_H
#define PROFD_WAITS_WATCHED_H

#include "client/waits/wait.h"

enum {
    WATCHED_LISTED = 4
};

struct watched {
    uint32_t count; /* of which only the first are listed */
    int fds[WATCHED_LISTED];
    bool is_written; /* the first is waited on for room, and not for data */
};

/* False if the call has none, or they cannot be read. Of an epoll it gives the instance. */
bool watched_by_call(pid_t tid, const struct wait_call *call, struct watched *watched);

/* Those in an epoll instance. It takes time in proportion to how many there are. */
struct watched watched_by_epoll(pid_t tid, int epoll_fd);

#endif
