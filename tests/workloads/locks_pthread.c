/* Uses pthread locks and knows nothing of profd. The first argument picks how. */
#include <errno.h>
#include <stdatomic.h>

#include "tests/workloads/zones_common.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static atomic_int waiter_tid;

static struct timespec in_ms(clockid_t clock, uint64_t ms)
{
    uint64_t ns = os_clock_ns(clock) + ms * OS_MS;
    return (struct timespec){(time_t)(ns / OS_SECOND), (long)(ns % OS_SECOND)};
}

static void *wait_for_mutex(void *unused)
{
    waiter_tid = gettid();
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void *wait_to_read(void *unused)
{
    waiter_tid = gettid();
    pthread_rwlock_rdlock(&rwlock);
    pthread_rwlock_unlock(&rwlock);
    return unused;
}

static pthread_t keep_waiting(void *(*waiter)(void *))
{
    waiter_tid = 0;
    pthread_t thread = start_thread(waiter, NULL);
    while (!waiter_tid)
        usleep(200);
    await_sleep(waiter_tid);
    usleep(50000);
    return thread;
}

static void contend(void)
{
    for (int i = 0; i < 2000000; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
    pthread_mutex_lock(&mutex);
    struct timespec deadline = in_ms(CLOCK_REALTIME, 100);
    pthread_cond_timedwait(&condition, &mutex, &deadline);
    pthread_t waiter = keep_waiting(wait_for_mutex);
    pthread_mutex_unlock(&mutex);
    pthread_join(waiter, NULL);

    pthread_rwlock_wrlock(&rwlock);
    waiter = keep_waiting(wait_to_read);
    pthread_rwlock_unlock(&rwlock);
    pthread_join(waiter, NULL);
    printf("{\"holder\": %d}\n", gettid());
}

static void deadlock(void)
{
    pthread_mutex_lock(&mutex);
    keep_waiting(wait_for_mutex);
    printf("{\"holder\": %d}\n", gettid());
}

#define SHOW(call) printf("%s = %d\n", #call, call)

static void make_mutex(int type, int robustness, int protocol)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    pthread_mutex_init(&mutex, &attributes);
}

static void *die_holding(void *unused)
{
    SHOW(pthread_mutex_lock(&mutex));
    return unused;
}

static void *time_out(void *unused)
{
    struct timespec real = in_ms(CLOCK_REALTIME, 2), steady = in_ms(CLOCK_MONOTONIC, 4);

    SHOW(pthread_mutex_timedlock(&mutex, &real));
    SHOW(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &steady));
    return unused;
}

static void try_mutex_type(int type, int protocol)
{
    make_mutex(type, PTHREAD_MUTEX_STALLED, protocol);
    SHOW(pthread_mutex_lock(&mutex));
    pthread_join(start_thread(time_out, NULL), NULL);
    SHOW(pthread_mutex_lock(&mutex));
    for (int i = 0; i < 3; i++)
        SHOW(pthread_mutex_unlock(&mutex));

    make_mutex(type, PTHREAD_MUTEX_ROBUST, protocol);
    pthread_join(start_thread(die_holding, NULL), NULL);
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_consistent(&mutex));
    SHOW(pthread_mutex_unlock(&mutex));
    pthread_join(start_thread(die_holding, NULL), NULL);
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_unlock(&mutex));
    for (int i = 0; i < 2; i++)
        SHOW(pthread_mutex_lock(&mutex));
}

/* Prints every answer, for the test to compare with a run without profd. */
static void kinds(void)
{
    struct timespec bad = {0, -1}, soon = in_ms(CLOCK_REALTIME, 2);

    errno = EDOM;
    SHOW(pthread_mutex_clocklock(&mutex, CLOCK_THREAD_CPUTIME_ID, &soon));
    SHOW(pthread_rwlock_timedwrlock(&rwlock, &bad));
    SHOW(pthread_rwlock_clockrdlock(&rwlock, CLOCK_THREAD_CPUTIME_ID, &soon));
    SHOW(pthread_rwlock_clockwrlock(&rwlock, CLOCK_REALTIME, &soon));
    SHOW(pthread_rwlock_wrlock(&rwlock));
    SHOW(pthread_rwlock_timedrdlock(&rwlock, &soon));
    SHOW(pthread_rwlock_unlock(&rwlock));
    SHOW(errno);
    try_mutex_type(PTHREAD_MUTEX_RECURSIVE, PTHREAD_PRIO_NONE);
    try_mutex_type(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_NONE);
    try_mutex_type(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_INHERIT);
}

int main(int count, char **arguments)
{
    static const struct mode modes[] = {
        {"contend", contend}, {"deadlock", deadlock}, {"kinds", kinds}, {0}};
    return run_mode(modes, count > 1 ? arguments[1] : NULL);
}
