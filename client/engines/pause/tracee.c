/* Stops a thread and lets it go, so that neither it nor its parent can tell. */
#include "client/engines/pause/tracee.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/os/proc.h"
#include "client/os/syscall.h"

int tracee_interrupt(const struct tracee *tracee)
{
    long status = OS_SYSCALL(SYS_ptrace, PTRACE_SEIZE, tracee->tid);

    if (status == 0)
        OS_SYSCALL(SYS_ptrace, PTRACE_INTERRUPT, tracee->tid);
    return (int)status;
}

static long peek(pid_t tid, siginfo_t *news)
{
    news->si_pid = 0;
    return OS_SYSCALL(SYS_waitid, P_PID, tid, news,
                      WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD);
}

enum tracee_state tracee_check(struct tracee *tracee)
{
    struct os_task_stat stat;
    siginfo_t news;
    long status = peek(tracee->tid, &news);

    /* A thread that calls exec takes the id of its process. */
    if (status == -ECHILD && tracee->tid != tracee->pid &&
        os_task_status(tracee->pid, tracee->pid, "\nTracerPid:", 10) == (uint64_t)gettid())
        status = peek(tracee->tid = tracee->pid, &news);
    if (status < 0)
        return TRACEE_GONE;
    if (!news.si_pid)
        return TRACEE_RUNNING;
    if (news.si_code == CLD_TRAPPED) {
        /* Above the signal is the number of an event, if it stopped for us or with its group. */
        tracee->held_signal = news.si_status >> 8 ? 0 : news.si_status;
        return TRACEE_STOPPED;
    }
    if (tracee->tid != tracee->pid || os_task_stat(tracee->pid, tracee->pid, &stat) < 0 ||
        stat.parent != getpid())
        OS_SYSCALL(SYS_waitid, P_PID, tracee->tid, &news, WEXITED | WNOHANG | __WALL);
    return TRACEE_GONE;
}

bool tracee_release(const struct tracee *tracee)
{
    return OS_SYSCALL(SYS_ptrace, PTRACE_DETACH, tracee->tid, 0, tracee->held_signal) == 0;
}
