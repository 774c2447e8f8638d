/* Asks the kernel how a process ended that is not the daemon's child. */
#include "daemon/ingest/endings.h"

#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>

#include "schema/task_stat.h"

/* Of a process that has ended, or -1. */
static int wait_status(const struct ingest_ending *ending)
{
    char text[TASK_STAT_TEXT_SIZE];
    struct os_task_stat stat = {0};

    snprintf(text, sizeof text, "/proc/%d/stat", ending->pid);
    FILE *file = fopen(text, "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = 0;
        task_stat_parse(text, &stat);
        fclose(file);
    }
    return task_stat_exit_status(ending->pidfd, &stat);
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
