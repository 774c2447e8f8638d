/* Threads with known states. Each ends by printing what its own clocks say, as a line of JSON. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/epoll.h>

#include "work.h"

static uint64_t end_ns;
static pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER,
                       second_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;
static int there[2], back[2];

struct role {
    const char *name;
    void (*act)(void);
    int cpu; /* the first or second that is allowed; -1 for any */
};

static int is_time_left(void)
{
    return work_clock_ns(CLOCK_MONOTONIC) < end_ns;
}

FRAME void keep_busy(void)
{
    while (is_time_left())
        for (int i = 0; i < 100000; i++)
            __asm__ volatile("");
}

FRAME void wait_for_mutex(void)
{
    pthread_mutex_lock(&first_lock);
    pthread_mutex_unlock(&first_lock);
}

FRAME void take_naps(void)
{
    while (is_time_left())
        work_sleep_ns(100 * WORK_MS);
}

FRAME void work_a_fifth(void)
{
    while (is_time_left()) {
        work_spin_ns(WORK_MS / 5);
        work_sleep_ns(WORK_MS * 3 / 4);
    }
}

FRAME void short_nap(void)
{
    work_sleep_ns(WORK_MS / 10);
}

FRAME void long_nap(void)
{
    work_sleep_ns(30 * WORK_MS);
}

FRAME void alternate_naps(void)
{
    while (is_time_left()) {
        for (int i = 0; i < 20; i++)
            short_nap();
        work_spin(2);
        long_nap();
        work_spin(2);
    }
}

FRAME void call_the_kernel(void)
{
    static char bytes[1 << 20];
    int zeros = open("/dev/urandom", O_RDONLY);
    while (is_time_left())
        WORK_CHECK(read(zeros, bytes, sizeof bytes) > 0);
}

FRAME void ping(void)
{
    char byte = 0;
    while (is_time_left())
        WORK_CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
    close(there[1]);
}

FRAME void pong(void)
{
    for (char byte; read(there[0], &byte, 1) == 1;)
        WORK_CHECK(write(back[1], &byte, 1) == 1);
}

FRAME void lock_one_way(void)
{
    pthread_mutex_lock(&second_lock);
    pthread_barrier_wait(&both_hold_one);
    wait_for_mutex();
}

FRAME void wait_on_condition(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    for (;;)
        pthread_cond_wait(&never, &mutex);
}

FRAME void wait_in_poll(void)
{
    poll(NULL, 0, -1);
}

FRAME void wait_in_read(void)
{
    char byte;
    WORK_CHECK(read(there[0], &byte, 1) == 1);
}

FRAME void wait_in_epoll(void)
{
    struct epoll_event event;
    epoll_wait(epoll_create1(0), &event, 1, -1);
}

static void pin(int which)
{
    cpu_set_t allowed, one;
    int chosen = 0;

    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE && which >= 0; cpu++)
        if (CPU_ISSET(cpu, &allowed) && which-- >= 0)
            chosen = cpu;
    CPU_ZERO(&one);
    CPU_SET(chosen, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static void *play(void *argument)
{
    const struct role *role = argument;
    char text[96] = "", *at;

    pthread_setname_np(pthread_self(), role->name);
    if (role->cpu >= 0)
        pin(role->cpu);
    role->act();
    int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    WORK_CHECK(read(fd, text, sizeof text - 1) > 0);
    strtoull(text, &at, 10);
    printf("{\"name\": \"%s\", \"cpu\": %.3f, \"wait\": %.3f}\n", role->name,
           (double)work_clock_ns(CLOCK_THREAD_CPUTIME_ID) / 1e6,
           (double)strtoull(at, NULL, 10) / 1e6);
    return NULL;
}

static const struct role roles[] = {
    {"spinner", keep_busy, 0},
    {"sharer-a", keep_busy, 1},
    {"sharer-b", keep_busy, 1},
    {"waiter", wait_for_mutex, -1},
    {"sleeper", take_naps, -1},
    {"fifth", work_a_fifth, -1},
    {"napper", alternate_naps, -1},
    {"kernel", call_the_kernel, -1},
    {"ping", ping, 0},
    {"pong", pong, 0},
    {"one-way", lock_one_way, -1},
    {"condition", wait_on_condition, -1},
    {"poll", wait_in_poll, -1},
    {"read", wait_in_read, -1},
    {"epoll", wait_in_epoll, -1},
};

FRAME void lock_the_other_way(void)
{
    pthread_barrier_wait(&both_hold_one);
    work_say("ready");
    pthread_mutex_lock(&second_lock);
}

/* states MS ROLE...; with the role one-way, it deadlocks. */
int main(int argc, char **argv)
{
    pthread_t threads[sizeof roles / sizeof *roles];
    size_t count = 0;
    int deadlocks = 0;

    WORK_CHECK(argc > 2 && pipe(there) == 0 && pipe(back) == 0);
    uint64_t length_ns = strtoull(argv[1], NULL, 10) * WORK_MS;
    end_ns = work_clock_ns(CLOCK_MONOTONIC) + length_ns;
    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_mutex_lock(&first_lock);
    for (size_t role = 0; role < sizeof roles / sizeof *roles; role++) {
        for (int i = 2; i < argc; i++) {
            if (strcmp(argv[i], roles[role].name) == 0) {
                threads[count++] = work_thread(play, &roles[role]);
                deadlocks |= roles[role].act == lock_one_way;
                break;
            }
        }
    }
    if (deadlocks)
        lock_the_other_way();
    work_sleep_ns(length_ns);
    pthread_mutex_unlock(&first_lock);
    while (count)
        pthread_join(threads[--count], NULL);
    return 0;
}
