/* The standard descriptors, and the terminal that they may lead to. */
#include "daemon/cli/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int descriptor = -1;

void terminal_prepare(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
        else if (isatty(fd))
            descriptor = fd;
}

int terminal_descriptor(void)
{
    return descriptor;
}

bool terminal_is_in_foreground(void)
{
    return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

bool terminal_is_shared_with(pid_t pid)
{
    struct stat ours, theirs;
    char path[64];

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
        if (fstat(STDERR_FILENO, &ours) < 0 || stat(path, &theirs) < 0 ||
            ours.st_rdev == theirs.st_rdev)
            return true;
    }
    return false;
}

void terminal_die_of_interrupt(void)
{
    sigset_t interrupt;

    fflush(stdout);
    signal(SIGINT, SIG_DFL);
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    raise(SIGINT);
    pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
}
