/* Asks the kernel how a process ended that is not the daemon's child. */
#include "daemon/ingest/endings.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The first version of the kernel's struct pidfd_info. Linux 6.15 added the exit code. */
struct exit_query {
    uint64_t mask;
    uint64_t cgroup;
    uint32_t pid;
    uint32_t other_ids[10];
    int32_t exit_code;
};

#define QUERY_EXIT (1u << 3)
#define QUERY_REQUEST _IOWR(0xff, 11, struct exit_query)

enum {
    STAT_EXIT_CODE_FIELD = 52
};

/* The wait status of a process that has ended and is not yet reaped, or -1. */
static int zombie_status(int pid)
{
    char text[2048];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    FILE *file = fopen(text, "re");
    if (!file)
        return -1;
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    fclose(file);
    const char *at = strrchr(text, ')');
    for (int field = 2; at && field < STAT_EXIT_CODE_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at ? (int)strtol(at, NULL, 10) : -1;
}

/* The wait status of a process that has ended, or -1. */
static int wait_status(const struct ingest_ending *ending)
{
    struct exit_query query = {.mask = QUERY_EXIT};

    if (ioctl(ending->pidfd, QUERY_REQUEST, &query) == 0 && query.mask & QUERY_EXIT)
        return query.exit_code;
    int status = zombie_status(ending->pid);
    /* Once it is reaped, its pid may be another's. Signal 0 only asks. */
    return syscall(SYS_pidfd_send_signal, ending->pidfd, 0, NULL, 0) == 0 ? status : -1;
}

void ingest_ending_watch(struct ingest_ending *ending, int pid)
{
    if (ending->pidfd >= 0)
        return;
    ending->pid = pid;
    ending->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
}

void ingest_ending_close(struct ingest_ending *ending)
{
    if (ending->pidfd >= 0)
        close(ending->pidfd);
}

bool ingest_ending_look_up(struct ingest_ending *ending)
{
    struct pollfd ended = {.fd = ending->pidfd, .events = POLLIN};

    if (ending->pidfd < 0)
        return true;
    if (poll(&ended, 1, 0) <= 0)
        return false;
    int status = wait_status(ending);
    if (status >= 0) {
        ending->how = WIFSIGNALED(status) ? WIRE_ENDING_SIGNALED : WIRE_ENDING_EXITED;
        ending->code = (uint16_t)(WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    }
    return true;
}
