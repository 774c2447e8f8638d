/* Hosts that a profiler's signal could harm. Each prints "unharmed" if it was. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/time.h>

#include "work.h"

#ifdef LINKED
#include <profd.h>
#endif

static volatile sig_atomic_t caught[NSIG];

FRAME void host_work(int ms)
{
    work_spin(ms);
}

static void count(int number)
{
    caught[number]++;
}

static void *sleep_often(void *kind)
{
    struct timespec moment = {0, 1000};
    struct epoll_event event;
    int epoll = epoll_create1(0);

    for (int i = 0; i < 10000; i++) {
        /* Most of the waits that count in milliseconds return at once, or this would take long. */
        int timeout_ms = i % 10 == 0;
        work_spin_ns(1000);
        WORK_CHECK((*(char *)kind == 'n'   ? nanosleep(&moment, NULL)
                    : *(char *)kind == 'p' ? poll(NULL, 0, timeout_ms)
                                           : epoll_wait(epoll, &event, 1, timeout_ms)) == 0);
    }
    return NULL;
}

static void sleeps(char **arguments)
{
    pthread_t threads[] = {work_thread(sleep_often, "nanosleep"), work_thread(sleep_often, "poll"),
                           work_thread(sleep_often, "epoll_wait")};
    (void)arguments;
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
        pthread_join(threads[i], NULL);
}

static void resets_handlers(char **arguments)
{
    (void)arguments;
    for (int round = 0; round < 10; round++) {
        for (int number = 1; number < NSIG; number++)
            signal(number, SIG_DFL);
        host_work(30);
    }
}

static sigset_t block_everything(void)
{
    sigset_t all, now;
    host_work(30);
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    sigprocmask(SIG_BLOCK, NULL, &now);
    WORK_CHECK(sigismember(&now, SIGURG) && sigismember(&now, SIGWINCH));
    return all;
}

static void blocks_then_polls(char **arguments)
{
    sigset_t none;
    (void)arguments;
    block_everything();
    sigemptyset(&none);
    for (int round = 0; round < 3; round++) {
        host_work(100);
        WORK_CHECK(ppoll(NULL, 0, &(struct timespec){0, 1000000}, &none) == 0);
    }
}

static void waits_for_any_signal(char **arguments)
{
    struct signalfd_siginfo info;
    sigset_t all = block_everything();
    int fd = signalfd(-1, &all, SFD_NONBLOCK);

    (void)arguments;
    for (int round = 0; round < 3; round++) {
        host_work(100);
        WORK_CHECK(read(fd, &info, sizeof info) < 0);
        WORK_CHECK(sigtimedwait(&all, NULL, &(struct timespec){0, 1000000}) < 0 && errno == EAGAIN);
    }
}

static void uses_sigprof(char **arguments)
{
    struct itimerval often = {{0, 10000}, {0, 10000}};
    (void)arguments;
    signal(SIGPROF, count);
    setitimer(ITIMER_PROF, &often, NULL);
    host_work(300);
    WORK_CHECK(caught[SIGPROF] >= 15 && caught[SIGPROF] <= 60);
}

static void uses_sigurg(char **arguments)
{
    (void)arguments;
    host_work(30);
    WORK_CHECK(signal(SIGURG, count) == SIG_DFL);
    host_work(270);
    raise(SIGURG);
    WORK_CHECK(caught[SIGURG] == 1);
}

int main(int argc, char **argv)
{
    static const struct work_case cases[] = {
        {"sleeps", sleeps},
        {"resets", resets_handlers},
        {"ppoll", blocks_then_polls},
        {"sigwait", waits_for_any_signal},
        {"sigprof", uses_sigprof},
        {"sigurg", uses_sigurg},
        {0},
    };
    (void)argc;
#ifdef LINKED
    WORK_CHECK(profd_start(NULL) == 0);
#endif
    work_main(argv, cases);
    work_say("unharmed");
    return 0;
}
