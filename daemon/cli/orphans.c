/* Adopts and reaps the processes that a command leaves behind. */
#include "daemon/cli/orphans.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/os/machine.h"
#include "client/os/proc.h"

bool orphans_adopt(void)
{
    return geteuid() && os_kernel_setting("yama/ptrace_scope", 0) == 1 &&
           prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

void orphans_stop_adopting(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 0);
}

static void reap(void *context, char *number)
{
    const pid_t *kept = context;
    pid_t pid = (pid_t)strtol(number, NULL, 10);
    siginfo_t news = {0};

    /* A look first, or the pause engine would never hear that one has stopped. */
    if (pid != kept[0] && pid != kept[1] &&
        waitid(P_PID, (id_t)pid, &news, WEXITED | WNOHANG | WNOWAIT) == 0 && news.si_pid &&
        news.si_code != CLD_TRAPPED)
        waitpid(pid, NULL, WNOHANG);
}

void orphans_reap(pid_t command, pid_t witness)
{
    /* The workers of a daemon in this process are children of other threads. */
    int fd = os_open("/proc/thread-self/children");

    if (fd >= 0)
        os_each_piece(fd, ' ', reap, (pid_t[]){command, witness});
    os_close(&fd);
}

struct search {
    pid_t group, found;
    uint64_t since_ticks;
};

/* Others of a pipeline are in the group too, but their parent is still in our session. */
static void consider(void *context, pid_t pid)
{
    struct search *search = context;
    struct os_task_stat stat;

    if (pid != getpid() && getpgid(pid) == search->group && os_task_stat(pid, pid, &stat) == 0 &&
        stat.mapped_bytes && stat.start_ticks >= search->since_ticks &&
        getsid(stat.parent) != getsid(0))
        search->found = pid;
}

pid_t orphans_find(pid_t command)
{
    struct os_task_stat stat;

    if (os_task_stat(command, command, &stat) < 0)
        return 0;
    struct search search = {.group = getpgid(command), .since_ticks = stat.start_ticks};
    int fd = os_open("/proc");
    if (fd >= 0)
        os_each_number(fd, consider, &search);
    os_close(&fd);
    return search.found;
}
