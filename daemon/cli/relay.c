/* Passes on to a command each signal that was sent to profd alone. */
#include "daemon/cli/relay.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/base/clock.h"
#include "daemon/base/memory.h"

#ifndef SYS_close_range
#define SYS_close_range 436 /* on every processor */
#endif

/* A service manager sends SIGTERM to each process in turn, so the witness may get it later. */
#define TERMINATION_PATIENCE_NS (10 * CLOCK_MS)

void relay_signals(sigset_t *set)
{
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT,   SIGUSR1, SIGUSR2,
                                  SIGPIPE, SIGALRM, SIGTERM, SIGSTKFLT, SIGXFSZ, SIGVTALRM,
                                  SIGPROF, SIGIO,   SIGPWR,  SIGWINCH};
    sigemptyset(set);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(set, numbers[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(set, number);
}

/* Forked from a process with threads, so it makes system calls only. It ends with the channel. */
static _Noreturn void be_witness(int channel)
{
    sigset_t set;
    int number;

    sigfillset(&set);
    sigprocmask(SIG_SETMASK, &set, NULL);
    /* Under profd's name it would get what `pkill profd` sends, as if the group had. */
    prctl(PR_SET_NAME, "signal-relay");
    strncpy(program_invocation_name, "relay", strlen(program_invocation_name));
    dup2(channel, STDIN_FILENO);
    syscall(SYS_close_range, STDOUT_FILENO, ~0u, 0);
    while (read(STDIN_FILENO, &number, sizeof number) == sizeof number) {
        struct timespec patience = {.tv_nsec = number == SIGTERM ? TERMINATION_PATIENCE_NS : 0};
        sigemptyset(&set);
        sigaddset(&set, number);
        bool seen = sigtimedwait(&set, NULL, &patience) == number;
        send(STDIN_FILENO, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

void relay_start(struct relay *relay, pid_t command)
{
    int ends[2];

    *relay = (struct relay){.command = command};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    pid_t pid = fork();
    if (pid <= 0)
        close(ends[0]);
    if (pid == 0)
        be_witness(ends[1]);
    close(ends[1]);
    if (pid > 0)
        *relay = (struct relay){command, pid, ends[0]};
}

static bool went_to_group(const struct relay *relay, const struct signalfd_siginfo *caught)
{
    int number = (int)caught->ssi_signo;
    bool seen = caught->ssi_code == SI_KERNEL;

    /* Someone may have stopped the group, and then continued profd alone. */
    if (relay->witness && kill(relay->witness, SIGCONT) == 0 &&
        send(relay->channel, &number, sizeof number, MSG_NOSIGNAL) > 0)
        recv(relay->channel, &seen, sizeof seen, 0);
    return seen;
}

void relay_pass(const struct relay *relay, const struct signalfd_siginfo *caught)
{
    /* The first is a write of our own that failed. */
    if (caught->ssi_pid == (uint32_t)getpid() ||
        (went_to_group(relay, caught) && getpgid(relay->command) == getpgrp()))
        return;
    if (caught->ssi_code == SI_QUEUE)
        sigqueue(relay->command, (int)caught->ssi_signo,
                 (union sigval){.sival_int = caught->ssi_int});
    else
        kill(relay->command, (int)caught->ssi_signo);
}

void relay_stop(struct relay *relay)
{
    if (relay->witness) {
        kill(relay->witness, SIGKILL);
        waitpid(relay->witness, NULL, 0);
        close(relay->channel);
    }
    *relay = (struct relay){0};
}
