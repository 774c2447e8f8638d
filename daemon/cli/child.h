/* A command that is forked at once, and runs only when the sampler is ready for it. */
#ifndef PROFD_CLI_CHILD_H
#define PROFD_CLI_CHILD_H

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "daemon/base/vec.h"

/* What the command must find as it would have without profd. */
struct child_heritage {
    sigset_t mask;
    struct sigaction on_child;
    struct rlimit files, locked_memory;
};

/* "NAME=value" entries that replace or add to this process's own; "NAME" alone removes one. */
struct child_variables {
    char **items;
    size_t count, capacity;
};

struct child {
    pid_t pid;
    int channel;
};

int child_hold(struct child *child, const char *path, char *const *arguments,
               const struct child_variables *variables, const struct child_heritage *heritage);

/* Returns once it has called exec, or with the reason why it could not. */
int child_release(struct child *child);

/* Ends and reaps one that was never released. */
void child_cancel(struct child *child);

#endif
