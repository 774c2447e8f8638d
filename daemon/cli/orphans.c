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
