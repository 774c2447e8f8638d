/*
 * Preloaded into profd, it stands in for a kernel built without CONFIG_SCHED_INFO: no schedstat
 * file can be read. It makes the folder ./hid-schedstat to show that it was asked for one.
 */
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    char link[48], path[128] = "";

    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) < 0 || strcmp(basename(path), "schedstat") != 0)
        return syscall(SYS_pread64, fd, buf, nbytes, offset);
    mkdir("hid-schedstat", 0700);
    errno = ENOENT;
    return -1;
}
