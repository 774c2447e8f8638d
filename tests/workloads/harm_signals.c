/* Hosts that count their signals, so that one too many or too few shows. */
#include <signal.h>

#include "harm.h"

static volatile sig_atomic_t received[NSIG];

static void count(int number)
{
    received[number]++;
}

static void handle(int number)
{
    sigaction(number, &(struct sigaction){.sa_handler = count, .sa_flags = SA_RESTART}, NULL);
}

/* It gets each signal that it sends itself, and no other. */
static void handles_every_signal(char **arguments)
{
    static const int sent[] = {SIGURG, SIGWINCH, SIGPROF};
    int total = 0;

    (void)arguments;
    for (int number = 1; number < NSIG; number++)
        handle(number);
    for (size_t i = 0; i < HARM_COUNT(sent); i++) {
        host_work(HARM_WORK_MS / HARM_COUNT(sent));
        WORK_CHECK(raise(sent[i]) == 0 && received[sent[i]] == 1);
    }
    for (int number = 1; number < NSIG; number++)
        total += received[number];
    WORK_CHECK(total == HARM_COUNT(sent));
    harm_say_unharmed();
}

/* Real-time signals queue, so all must arrive, though a tracer meets some on their way. */
static void is_signalled_often(char **arguments)
{
    enum {
        SIGNALS = 2000
    };
    pid_t parent = getpid();

    (void)arguments;
    handle(SIGRTMIN);
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < SIGNALS; i++) {
            WORK_CHECK(sigqueue(parent, SIGRTMIN, (union sigval){0}) == 0);
            work_spin_ns(WORK_MS / 40);
        }
        _exit(0);
    }
    host_work(HARM_WORK_MS);
    harm_reap(child);
    WORK_CHECK(received[SIGRTMIN] == SIGNALS);
    harm_say_unharmed();
}

/* As a shell does with a job: the parent hears of each stop, and the child stays stopped. */
static void stops_its_child(char **arguments)
{
    int status;
    pid_t child = fork();

    (void)arguments;
    if (child == 0)
        for (;;)
            work_spin(1);
    for (int round = 0; round < 20; round++) {
        host_work(HARM_WORK_MS / 40);
        WORK_CHECK(kill(child, SIGSTOP) == 0);
        WORK_CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
        host_work(HARM_WORK_MS / 40);
        WORK_CHECK(waitpid(child, &status, WCONTINUED | WNOHANG) == 0);
        WORK_CHECK(kill(child, SIGCONT) == 0);
        WORK_CHECK(waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
    }
    WORK_CHECK(kill(child, SIGTERM) == 0 && waitpid(child, &status, 0) == child);
    WORK_CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    harm_say_unharmed();
}

int main(int argc, char **argv)
{
    static const struct work_case cases[] = {
        {"handles_all", handles_every_signal},
        {"signalled", is_signalled_often},
        {"stops_child", stops_its_child},
        {0},
    };
    (void)argc;
    return work_main(argv, cases);
}
