/* Stops a thread and lets it go, so that neither it nor its parent can tell. */
#include "client/engines/pause/tracee.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/os/clock.h"
#include "client/os/proc.h"
#include "client/os/syscall.h"

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

#define RESCUE_EVERY_NS (2 * OS_MS)
/* An exec may have given its id to another thread, or taken it before it was asked to stop. */
#define ASK_AGAIN_NS OS_MS

struct siblings {
    pid_t pid;
    const struct tracee *tracees;
    size_t count;
};

static long peek(pid_t tid, siginfo_t *news)
{
    news->si_pid = 0;
    return OS_SYSCALL(SYS_waitid, P_PID, tid, news,
                      WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD);
}

static void reap(pid_t tid)
{
    siginfo_t news;
    OS_SYSCALL(SYS_waitid, P_PID, tid, &news, WEXITED | WNOHANG | __WALL);
}

static bool could_hold_up_exec(const struct tracee *tracee, pid_t pid)
{
    return tracee->pid == pid && tracee->tid != pid;
}

static void reap_siblings(int number, siginfo_t *info, void *context)
{
    const struct siblings *siblings = info->si_value.sival_ptr;
    siginfo_t news;

    (void)number;
    (void)context;
    for (size_t i = 0; info->si_code == SI_TIMER && i < siblings->count; i++) {
        const struct tracee *other = &siblings->tracees[i];
        if (could_hold_up_exec(other, siblings->pid) && peek(other->tid, &news) == 0 &&
            news.si_pid && news.si_code != CLD_TRAPPED)
            reap(other->tid);
    }
}

/*
 * Seizing waits for an exec, which waits until we have reaped the traced threads that it killed.
 * Only a signal's handler can do that meanwhile.
 */
static long seize_among(pid_t tid, struct siblings *siblings)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = SIGURG,
                             .sigev_value.sival_ptr = siblings,
                             .sigev_notify_thread_id = gettid()};
    struct itimerspec times = {os_timespec(RESCUE_EVERY_NS), os_timespec(RESCUE_EVERY_NS)};
    struct sigaction old;
    int timer;
    long status = OS_SYSCALL(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer);

    if (status < 0)
        return status;
    sigaction(SIGURG, &(struct sigaction){.sa_sigaction = reap_siblings, .sa_flags = SA_SIGINFO},
              &old);
    uint64_t mask = os_mask_signals(SIG_UNBLOCK, OS_SIGNAL_BIT(SIGURG));
    OS_SYSCALL(SYS_timer_settime, timer, 0, &times, NULL);
    status = OS_SYSCALL(SYS_ptrace, PTRACE_SEIZE, tid);
    OS_SYSCALL(SYS_timer_delete, timer);
    os_mask_signals(SIG_SETMASK, mask);
    sigaction(SIGURG, &old, NULL);
    return status;
}

int tracee_interrupt(const struct tracee *tracee, const struct tracee *others, size_t count)
{
    bool has_siblings = false;

    for (size_t i = 0; i < count; i++)
        has_siblings |= could_hold_up_exec(&others[i], tracee->pid);
    long status = has_siblings
                      ? seize_among(tracee->tid, &(struct siblings){tracee->pid, others, count})
                      : OS_SYSCALL(SYS_ptrace, PTRACE_SEIZE, tracee->tid);
    if (status == 0)
        OS_SYSCALL(SYS_ptrace, PTRACE_INTERRUPT, tracee->tid);
    return (int)status;
}

bool tracee_may_have_own_tracer(pid_t pid, pid_t tid)
{
    char children[4096];
    struct os_task_stat stat;
    ssize_t length = os_read_file(children, sizeof children, "/proc/%d/task/%d/children", pid, tid);

    if (length < 2)
        return false;
    children[length - 1] = 0;
    pid_t newest = (pid_t)strtol(strrchr(children, ' ') ?: children, NULL, 10);
    return os_task_stat(newest, newest, &stat) == 0 && !stat.exit_signal && stat.mapped_bytes;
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
    if (!news.si_pid) {
        bool is_ours = tracee->tid != tracee->pid ||
                       os_now_ns() < tracee->since_ns + ASK_AGAIN_NS ||
                       OS_SYSCALL(SYS_ptrace, PTRACE_INTERRUPT, tracee->tid) == 0;
        return is_ours ? TRACEE_RUNNING : TRACEE_GONE;
    }
    if (news.si_code == CLD_TRAPPED) {
        /* Above the signal is the number of an event, if it stopped for us or with its group. */
        tracee->held_signal = news.si_status >> 8 ? 0 : news.si_status;
        return TRACEE_STOPPED;
    }
    if (tracee->tid != tracee->pid || os_task_stat(tracee->pid, tracee->pid, &stat) < 0 ||
        stat.parent != getpid())
        reap(tracee->tid);
    return TRACEE_GONE;
}

bool tracee_release(const struct tracee *tracee)
{
    return OS_SYSCALL(SYS_ptrace, PTRACE_DETACH, tracee->tid, 0, tracee->held_signal) == 0;
}
