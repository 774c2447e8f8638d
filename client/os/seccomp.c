/* Whether a seccomp filter would punish a system call. */
#include "client/os/seccomp.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "client/os/syscall.h"

#define MODE_KEY "\nSeccomp:\t"
#define COUNT_KEY "\nSeccomp_filters:\t"

int os_seccomp_filters(pid_t tid)
{
    char path[32] = "/proc/thread-self/status", text[4096];

    if (tid)
        snprintf(path, sizeof path, "/proc/%d/status", tid);
    long fd = OS_SYSCALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (int)fd;
    long size = OS_SYSCALL(SYS_read, fd, text, sizeof text - 1);
    OS_SYSCALL(SYS_close, fd);
    text[size > 0 ? size : 0] = 0;
    const char *mode = strstr(text, MODE_KEY), *count = strstr(text, COUNT_KEY);
    /* The whole file with no such line is that of a kernel that has no seccomp. */
    if (!mode)
        return size > 0 && size < (long)sizeof text - 1 ? 0 : -EIO;
    if (mode[strlen(MODE_KEY)] == '0')
        return 0;
    long filters = count ? strtol(count + strlen(COUNT_KEY), NULL, 10) : 0;
    return filters > 0 ? (int)filters : -EIO;
}

bool os_seccomp_spares(const long *calls, size_t count)
{
    int status = -1;

    if (os_seccomp_filters(0) == 0)
        return true;
    uint64_t mask = os_mask_signals(SIG_SETMASK, UINT64_MAX);
    /* With no exit signal, it raises no SIGCHLD and no plain wait finds it. */
    long child = OS_SYSCALL(SYS_clone, 0);
    if (child == 0) {
        OS_SYSCALL(SYS_prctl, PR_SET_DUMPABLE, 0);
        for (size_t i = 0; i < count; i++)
            cpu_syscall(calls[i], -1, -1, -1, -1, -1, -1);
        OS_SYSCALL(SYS_exit_group, 0);
    }
    if (child > 0)
        OS_SYSCALL(SYS_wait4, child, &status, __WALL);
    os_mask_signals(SIG_SETMASK, mask);
    return status == 0;
}
