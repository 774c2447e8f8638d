/* Asks the kernel how a process ended that is not the daemon's child. */
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "daemon/ingest/state.h"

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
static int zombie_status(uint32_t pid)
{
    char text[2048];
    snprintf(text, sizeof text, "/proc/%u/stat", pid);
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

void ingest_endings_look_up(struct ingest_process *process)
{
    struct pollfd ended = {.fd = process->pidfd, .events = POLLIN};
    struct exit_query query = {.mask = QUERY_EXIT};

    if (process->pidfd < 0)
        return;
    if (poll(&ended, 1, 0) <= 0) {
        /* Alive: it ran a program that has no client, or its connection was cut. */
        if (process->ending == WIRE_ENDING_VANISHED)
            process->ending = WIRE_ENDING_NONE;
        return;
    }
    if (ioctl(process->pidfd, QUERY_REQUEST, &query) < 0)
        return;
    int status = query.mask & QUERY_EXIT ? query.exit_code : zombie_status(query.pid);
    if (status < 0)
        return;
    process->ending = WIFSIGNALED(status) ? WIRE_ENDING_SIGNALED : WIRE_ENDING_EXITED;
    process->code = (uint16_t)(WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}
