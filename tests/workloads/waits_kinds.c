/* A thread or a process for each kind of wait. It makes its files in the current folder. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pty.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "waits.h"

static pthread_mutex_t ledger_mutex = PTHREAD_MUTEX_INITIALIZER, *heap_mutex;
static pthread_mutex_t robust_mutex, inheriting_mutex;
static pthread_rwlock_t index_rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
static int own_lock = 2, own_event;
static int news[2], full[2], ready[2], unix_client, tcp_client, unix_listener, tcp_listener;
static pthread_t joined;
static pid_t helper;

static void read_byte(int fd)
{
    char byte;
    WORK_CHECK(read(fd, &byte, 1) >= 0);
}

/* clang-format off */
FRAME void on_mutex(void) { pthread_mutex_lock(&ledger_mutex); }
FRAME void on_heap_mutex(void) { pthread_mutex_lock(heap_mutex); }
FRAME void on_robust(void) { pthread_mutex_lock(&robust_mutex); }
FRAME void on_inheriting(void) { pthread_mutex_lock(&inheriting_mutex); }
FRAME void on_reading(void) { pthread_rwlock_rdlock(&index_rwlock); }
FRAME void on_writing(void) { pthread_rwlock_wrlock(&index_rwlock); }
FRAME void hash_join(void) { syscall(SYS_futex, &own_lock, FUTEX_WAIT_PRIVATE, 2, NULL); }
FRAME void on_futex(void) { syscall(SYS_futex, &own_event, FUTEX_WAIT_PRIVATE, 0, NULL); }
FRAME void on_join(void) { pthread_join(joined, NULL); }
FRAME void on_child(void) { waitpid(helper, NULL, 0); }
FRAME void on_pipe(void) { read_byte(news[0]); }
FRAME void on_unix(void) { read_byte(unix_client); }
FRAME void on_tcp(void) { read_byte(tcp_client); }
FRAME void on_accept(void) { accept(tcp_listener, NULL, NULL); }
FRAME void on_fifo(void) { read_byte(open("fifo \033[2J<b>", O_RDWR)); }
FRAME void on_open(void) { open("unopened", O_RDONLY); }
FRAME void on_flock(void) { flock(open("flocked", O_RDWR), LOCK_EX); }
FRAME void on_lockf(void) { WORK_CHECK(lockf(open("ranged", O_RDWR), F_LOCK, 0) == 0); }
FRAME void on_sleep(void) { work_sleep_ns(600000 * WORK_MS); }
FRAME void on_empty_poll(void) { poll(NULL, 0, 600000); }
FRAME void on_signal(void) { pause(); }
FRAME void on_stop(void) { raise(SIGSTOP); }
/* clang-format on */

FRAME void on_timer(void)
{
    uint64_t count;
    WORK_CHECK(read(timerfd_create(CLOCK_MONOTONIC, 0), &count, sizeof count) > 0);
}

FRAME void on_condition(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_cond_wait(&work_arrived, &mutex);
}

FRAME void on_full_pipe(void)
{
    static char bytes[1 << 20];
    WORK_CHECK(write(full[1], bytes, sizeof bytes) > 0);
}

FRAME void on_terminal(void)
{
    int master, terminal;
    WORK_CHECK(openpty(&master, &terminal, NULL, NULL, NULL) == 0);
    read_byte(terminal);
}

FRAME void on_poll(void)
{
    poll((struct pollfd[]){{news[0], POLLIN, 0}, {-1, 0, 0}, {tcp_client, POLLIN, 0}}, 3, -1);
}

FRAME void on_select(void)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(unix_client, &set);
    select(unix_client + 1, &set, NULL, NULL, NULL);
}

FRAME void on_epoll(void)
{
    struct epoll_event event = {.events = EPOLLIN};
    int instance = epoll_create1(0);
    WORK_CHECK(epoll_ctl(instance, EPOLL_CTL_ADD, tcp_listener, &event) == 0);
    epoll_wait(instance, &event, 1, -1);
}

/* Holds the other end of everything. */
FRAME void help(void)
{
    close(news[0]);
    close(full[1]);
    WORK_CHECK(flock(open("flocked", O_RDWR | O_CREAT, 0600), LOCK_EX) == 0);
    WORK_CHECK(lockf(open("ranged", O_RDWR | O_CREAT, 0600), F_LOCK, 0) == 0);
    WORK_CHECK(accept(unix_listener, NULL, NULL) >= 0 && accept(tcp_listener, NULL, NULL) >= 0);
    WORK_CHECK(write(ready[1], "", 1) == 1);
    on_sleep();
}

static void connect_to_helper(void)
{
    struct sockaddr_un path = {AF_UNIX, "service"};
    struct sockaddr_in port = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    socklen_t size = sizeof port;

    unix_listener = socket(AF_UNIX, SOCK_STREAM, 0);
    tcp_listener = socket(AF_INET, SOCK_STREAM, 0);
    WORK_CHECK(!bind(unix_listener, (void *)&path, sizeof path) && !listen(unix_listener, 1));
    WORK_CHECK(!bind(tcp_listener, (void *)&port, size) && !listen(tcp_listener, 1));
    WORK_CHECK(!getsockname(tcp_listener, (void *)&port, &size));
    WORK_CHECK(!pipe(news) && !pipe(full) && !pipe(ready));
    helper = waiter_fork("helper", help);
    close(news[1]);
    close(full[0]);
    unix_client = socket(AF_UNIX, SOCK_STREAM, 0);
    tcp_client = socket(AF_INET, SOCK_STREAM, 0);
    WORK_CHECK(!connect(unix_client, (void *)&path, sizeof path) &&
               !connect(tcp_client, (void *)&port, size));
    read_byte(ready[0]);
    printf("port %u\n", ntohs(port.sin_port));
}

static void take_locks(void)
{
    pthread_mutexattr_t robust, inheriting;

    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust_mutex, &robust);
    pthread_mutexattr_init(&inheriting);
    pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&inheriting_mutex, &inheriting);
    heap_mutex = calloc(1, sizeof(pthread_mutex_t));
    on_mutex();
    on_heap_mutex();
    on_robust();
    on_inheriting();
    on_writing();
}

static void all(char **arguments)
{
    /* clang-format off */
    static const struct waiter waiters[] = {
        {"mutex", on_mutex}, {"heap mutex", on_heap_mutex}, {"robust", on_robust},
        {"inheriting", on_inheriting}, {"reader", on_reading}, {"writer", on_writing},
        {"hash_join", hash_join}, {"futex", on_futex}, {"condition", on_condition},
        {"child", on_child}, {"pipe", on_pipe}, {"full pipe", on_full_pipe}, {"fifo", on_fifo},
        {"unix", on_unix}, {"tcp", on_tcp}, {"accept", on_accept}, {"terminal", on_terminal},
        {"open", on_open}, {"flock", on_flock}, {"poll", on_poll}, {"select", on_select},
        {"epoll", on_epoll}, {"timerfd", on_timer}, {"empty poll", on_empty_poll},
        {"signal", on_signal}, {"sleep", on_sleep}, {0}};
    static const struct waiter joiner[] = {{"join", on_join}, {0}};
    /* clang-format on */

    (void)arguments;
    WORK_CHECK(!mkfifo("fifo \033[2J<b>", 0600) && !mkfifo("unopened", 0600));
    waiter_fork("stopped", on_stop);
    connect_to_helper();
    waiter_fork("lockf", on_lockf);
    take_locks();
    joined = waiters_start(waiters);
    waiters_start(joiner);
    work_await_go();
}

static void disk(char **arguments)
{
    static char bytes[1 << 20];
    int fd = open("journal", O_WRONLY | O_CREAT, 0600);

    (void)arguments;
    for (uint64_t end_ns = work_clock_ns(CLOCK_MONOTONIC) + 400 * WORK_MS;
         work_clock_ns(CLOCK_MONOTONIC) < end_ns;)
        for (off_t at = 0; at < 8; at++)
            WORK_CHECK(pwrite(fd, bytes, sizeof bytes, at << 20) > 0 && (at < 7 || !fsync(fd)));
}

static void *idle(void *unused)
{
    on_signal();
    return unused;
}

FRAME void nap_between_jobs(void)
{
    work_sleep_ns(20 * WORK_MS);
}

static void pool(char **arguments)
{
    (void)arguments;
    for (int i = 0; i < 20; i++)
        work_thread(idle, NULL);
    for (int i = 0; i < 25; i++) {
        work_spin(10);
        nap_between_jobs();
    }
}

static void *sleep_in_crowd(void *number)
{
    int ends[2];

    switch ((uintptr_t)number % 4) {
    case 0:
        on_mutex();
        break;
    case 1:
        on_condition();
        break;
    default:
        WORK_CHECK(((uintptr_t)number % 4 == 2 ? pipe(ends)
                                               : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) == 0);
        read_byte(ends[0]);
    }
    return NULL;
}

/* As an event loop does, it sleeps once for each interval. */
static void *serve(void *unused)
{
    for (;;)
        poll(&(struct pollfd){news[0], POLLIN, 0}, 1, 1);
    return unused;
}

/* For the benchmark: so many milliseconds of work, beside so many sleepers. */
static void crowd(char **arguments)
{
    WORK_CHECK(!pipe(news));
    on_mutex();
    work_thread(serve, NULL);
    for (uintptr_t i = strtoul(arguments[1], NULL, 10); i; i--)
        work_thread(sleep_in_crowd, (void *)i);
    for (uint64_t end_ns =
             work_clock_ns(CLOCK_MONOTONIC) + strtoul(arguments[0], NULL, 10) * WORK_MS;
         work_clock_ns(CLOCK_MONOTONIC) < end_ns;)
        work_spin(1);
}

int main(int argc, char **argv)
{
    (void)argc;
    return work_main(argv,
                     (const struct work_case[]){
                         {"all", all}, {"disk", disk}, {"pool", pool}, {"crowd", crowd}, {0}});
}
