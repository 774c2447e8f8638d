/* A command that is forked at once, and runs only when the sampler is ready for it. */
#include "daemon/cli/child.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_replaced(const char *entry, const struct child_variables *variables)
{
    size_t length = strcspn(entry, "=");
    vec_each (variable, variables)
        if (strcspn(*variable, "=") == length && memcmp(*variable, entry, length) == 0)
            return true;
    return false;
}

/* The daemon's threads may hold any lock at the fork, so this makes system calls only. */
static _Noreturn void become(int channel, const char *path, char *const *arguments,
                             char *const *environment, const struct child_heritage *heritage)
{
    char go;

    setrlimit(RLIMIT_NOFILE, &heritage->files);
    setrlimit(RLIMIT_MEMLOCK, &heritage->locked_memory);
    sigaction(SIGCHLD, &heritage->on_child, NULL);
    if (read(channel, &go, 1) == 1) {
        sigprocmask(SIG_SETMASK, &heritage->mask, NULL);
        execvpe(path, arguments, environment);
        int failure = errno;
        send(channel, &failure, sizeof failure, MSG_NOSIGNAL);
    }
    _exit(127);
}

int child_hold(struct child *child, const char *path, char *const *arguments,
               const struct child_variables *variables, const struct child_heritage *heritage)
{
    VEC(char *) environment = {0};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    for (char **entry = environ; *entry; entry++)
        if (!is_replaced(*entry, variables))
            vec_push(&environment, *entry);
    vec_each (variable, variables)
        if (strchr(*variable, '='))
            vec_push(&environment, *variable);
    vec_push(&environment, NULL);

    *child = (struct child){.pid = fork(), .channel = ends[0]};
    int status = child->pid < 0 ? -errno : 0;
    if (child->pid <= 0)
        close(ends[0]);
    if (child->pid == 0)
        become(ends[1], path, arguments, environment.items, heritage);
    close(ends[1]);
    vec_free(&environment);
    return status;
}

int child_release(struct child *child)
{
    int failure = 0;

    send(child->channel, "", 1, MSG_NOSIGNAL);
    bool failed = read(child->channel, &failure, sizeof failure) == sizeof failure;
    close(child->channel);
    if (failed)
        waitpid(child->pid, NULL, 0);
    return failed ? -failure : 0;
}

void child_cancel(struct child *child)
{
    close(child->channel);
    waitpid(child->pid, NULL, 0);
}
