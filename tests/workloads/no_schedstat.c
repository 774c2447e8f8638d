/*
 * Preloaded into profd, it stands in for a kernel built without CONFIG_SCHED_INFO, which has no
 * schedstat files. It makes the folder ./hid-schedstat to show that it was asked for one.
 */
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_unless_hidden(int folder, const char *path, int flags, va_list rest)
{
    int creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;

    if (strcmp(basename(path), "schedstat") != 0)
        return (int)syscall(SYS_openat, folder, path, flags, creates ? va_arg(rest, mode_t) : 0);
    mkdir("hid-schedstat", 0700);
    errno = ENOENT;
    return -1;
}

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd = open_unless_hidden(AT_FDCWD, path, flags, rest);
    va_end(rest);
    return fd;
}

int openat(int folder, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd = open_unless_hidden(folder, path, flags, rest);
    va_end(rest);
    return fd;
}
