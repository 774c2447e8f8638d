/* The daemon's Unix socket: its folder, its lock and its name. */
#ifndef PROFD_SERVE_LISTENER_H
#define PROFD_SERVE_LISTENER_H

#include <sys/types.h>

#include "daemon/serve/serve.h"

struct listener {
    int fd, lock;           /* -1 if not open */
    const char *bound_path; /* removed on close, if it is still ours */
    ino_t bound_inode;
};

/* -EADDRINUSE if another daemon has it. Leaves nothing open on failure. */
int listener_open(struct listener *listener, const struct serve_options *options,
                  struct error *error);

/* False once the name that it bound has been deleted, or taken by another. */
bool listener_is_reachable(const struct listener *listener);

/* Binds that name again, under the same descriptor. After a failure it can be tried again. */
int listener_renew(struct listener *listener, const struct serve_options *options,
                   struct error *error);

/* Refuses new clients from now on. The lock is held until listener_close. */
void listener_shut(struct listener *listener);
void listener_close(struct listener *listener);

#endif
