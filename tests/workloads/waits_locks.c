/* Deadlocks, things that only look like them, and locks that change hands. */
#include <fcntl.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/wait.h>

#include "waits.h"

static pthread_mutex_t checking = PTHREAD_MUTEX_INITIALIZER, savings = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;
static int commands[2], answers[2];
static uint64_t end_ns;

static int is_time_left(void)
{
    return work_clock_ns(CLOCK_MONOTONIC) < end_ns;
}

static void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(second);
}

FRAME void deposit(void)
{
    take_both(&checking, &savings);
}

FRAME void withdraw(void)
{
    take_both(&savings, &checking);
}

FRAME void read_command(void)
{
    char byte;
    WORK_CHECK(read(commands[0], &byte, 1) == 1);
}

static void *queue_up(void *unused)
{
    pthread_mutex_lock(&savings);
    return unused;
}

static void mutexes(char **arguments)
{
    static const struct waiter waiters[] = {
        {"reader", read_command}, {"teller-1", deposit}, {"teller-2", withdraw}, {0}};

    WORK_CHECK(!pipe(commands));
    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_t last = waiters_start(waiters);
    while (!__atomic_load_n(&savings.__data.__owner, __ATOMIC_RELAXED))
        work_sleep_ns(WORK_MS);
    for (unsigned long crowd = *arguments ? strtoul(*arguments, NULL, 10) : 0; crowd; crowd--)
        work_thread(queue_up, NULL);
    work_say("ready");
    pthread_join(last, NULL);
}

static void lock_files(const char *first, const char *second, int tell, int hear)
{
    char byte = 0;

    WORK_CHECK(!flock(open(first, O_RDWR | O_CREAT, 0600), LOCK_EX));
    WORK_CHECK(write(tell, &byte, 1) == 1 && read(hear, &byte, 1) == 1);
    work_say("ready");
    flock(open(second, O_RDWR), LOCK_EX);
}

FRAME void lock_backwards(void)
{
    lock_files("second", "first", answers[1], commands[0]);
}

static void files(char **arguments)
{
    (void)arguments;
    WORK_CHECK(!pipe(commands) && !pipe(answers));
    waiter_fork("backwards", lock_backwards);
    lock_files("first", "second", commands[1], answers[0]);
}

FRAME void say_too_much(void)
{
    static char bytes[1 << 20];
    close(answers[0]);
    WORK_CHECK(write(answers[1], bytes, sizeof bytes) > 0);
}

/* It waits for its child before it reads what that has to say. */
static void unread(char **arguments)
{
    (void)arguments;
    WORK_CHECK(!pipe(answers));
    waiter_fork("talker", say_too_much);
    close(answers[1]);
    work_say("ready");
    wait(NULL);
}

/* Each in turn waits long for a lock of the other's, and they never both do. */
static void take_turns(void)
{
    while (is_time_left()) {
        pthread_mutex_lock(&checking);
        pthread_mutex_lock(&savings);
        work_sleep_ns(130 * WORK_MS);
        pthread_mutex_unlock(&checking);
        work_sleep_ns(130 * WORK_MS);
        pthread_mutex_unlock(&savings);
    }
}

static void hammer(void)
{
    static pthread_mutex_t busy = PTHREAD_MUTEX_INITIALIZER;

    while (is_time_left()) {
        pthread_mutex_lock(&busy);
        work_sleep_ns(WORK_MS / 2);
        pthread_mutex_unlock(&busy);
    }
}

/* A cycle that a time limit will break. */
static void cross_with_limit(void)
{
    static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
    int own = pthread_mutex_trylock(&locks[0]) != 0;
    struct timespec limit = {time(NULL) + 600, 0};

    if (own)
        pthread_mutex_lock(&locks[1]);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_timedlock(&locks[!own], &limit);
}

static void healthy(char **arguments)
{
    static const struct waiter waiters[] = {{"limited", cross_with_limit},
                                            {"limited", cross_with_limit},
                                            {"hammer", hammer},
                                            {"hammer", hammer},
                                            {"hammer", hammer},
                                            {"turns", take_turns},
                                            {0}};

    (void)arguments;
    end_ns = work_clock_ns(CLOCK_MONOTONIC) + 1000 * WORK_MS;
    pthread_barrier_init(&both_hold_one, NULL, 2);
    waiters_start(waiters);
    take_turns();
}

FRAME void innocent_nap(void)
{
    work_sleep_ns(100 * WORK_MS);
}

FRAME void guilty_work(void)
{
    work_sleep_ns(600 * WORK_MS);
}

static sem_t starting;

static void hog(void)
{
    sem_post(&starting);
    pthread_mutex_lock(&savings);
    guilty_work();
    pthread_mutex_unlock(&savings);
}

static void victim(void)
{
    sem_post(&starting);
    pthread_mutex_lock(&savings);
    pthread_mutex_unlock(&savings);
}

/* The kernel wakes the first in line, so the victim sleeps through the change of holder. */
static void handover(char **arguments)
{
    static const struct waiter first[] = {{"hog", hog}, {0}}, second[] = {{"victim", victim}, {0}};

    (void)arguments;
    sem_init(&starting, 0, 0);
    pthread_mutex_lock(&savings);
    waiters_start(first);
    sem_wait(&starting);
    innocent_nap();
    pthread_t last = waiters_start(second);
    sem_wait(&starting);
    innocent_nap();
    pthread_mutex_unlock(&savings);
    pthread_join(last, NULL);
}

static void only_lock(void)
{
    while (is_time_left()) {
        pthread_mutex_lock(&savings);
        pthread_mutex_unlock(&savings);
    }
}

static void brief(char **arguments)
{
    static const struct waiter waiters[] = {{"only-locks", only_lock}, {0}};

    (void)arguments;
    end_ns = work_clock_ns(CLOCK_MONOTONIC) + 800 * WORK_MS;
    prctl(PR_SET_TIMERSLACK, 1);
    pthread_t thread = waiters_start(waiters);
    while (is_time_left()) {
        pthread_mutex_lock(&savings);
        work_sleep_ns(WORK_MS / 4);
        pthread_mutex_unlock(&savings);
        work_sleep_ns(WORK_MS / 32);
    }
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct work_case cases[] = {{"mutexes", mutexes},
                                             {"files", files},
                                             {"unread", unread},
                                             {"healthy", healthy},
                                             {"handover", handover},
                                             {"brief", brief},
                                             {0}};

    (void)argc;
    return work_main(argv, cases);
}
