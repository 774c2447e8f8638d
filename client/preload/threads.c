/* Wraps the calls that create threads. */
#include "client/preload/threads.h"

#include <pthread.h>
#include <threads.h>

#include "client/guest/lives.h"
#include "client/guest/lock.h"
#include "client/preload/wrap.h"

WRAP_NEXT(pthread_create)
WRAP_NEXT(thrd_create)

enum {
    LAUNCHES = 1024
};

/* Not from the heap: freeing it would give the new thread an arena that it may never want. */
static struct launch {
    void *routine; /* NULL while it is free */
    void *argument;
    struct guest_birth birth;
} launches[LAUNCHES];

static pthread_key_t key;
static bool has_key;

static void end(void *unused)
{
    (void)unused;
    guest_thread_end();
}

void threads_watch_main(void)
{
    has_key = pthread_key_create(&key, end) == 0 && pthread_setspecific(key, launches) == 0;
}

static void release(struct launch *launch)
{
    __atomic_store_n(&launch->routine, NULL, __ATOMIC_RELEASE);
}

static void begin(struct launch *launch)
{
    pthread_setspecific(key, launches);
    guest_thread_begin(&launch->birth);
    release(launch);
}

/* An optimised build makes the last call of each a jump, so that it is in no stack. */
static void *begin_posix(void *reserved)
{
    struct launch *launch = reserved;
    void *(*routine)(void *) = launch->routine;
    void *argument = launch->argument;

    begin(launch);
    return routine(argument);
}

static int begin_c11(void *reserved)
{
    struct launch *launch = reserved;
    thrd_start_t routine = launch->routine;
    void *argument = launch->argument;

    begin(launch);
    return routine(argument);
}

static size_t stack_bytes_of(const pthread_attr_t *given)
{
    pthread_attr_t usual;
    size_t bytes = 0;

    pthread_attr_init(&usual);
    pthread_attr_getstacksize(given ? given : &usual, &bytes);
    pthread_attr_destroy(&usual);
    return bytes;
}

static struct launch *reserve(void *routine, void *argument, const pthread_attr_t *attributes)
{
    if (!has_key || guest_creates_own_threads || !guest_may_call())
        return NULL;
    for (struct launch *launch = launches; launch < launches + LAUNCHES; launch++) {
        if (!__atomic_compare_exchange_n(&launch->routine, &(void *){NULL}, routine, false,
                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        launch->argument = argument;
        launch->birth = guest_expect_thread(stack_bytes_of(attributes));
        return launch;
    }
    return NULL;
}

PROFD_API int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
                             void *(*start_routine)(void *), void *arg)
{
    struct launch *launch = reserve(start_routine, arg, attr);
    if (!launch)
        return next_pthread_create()(newthread, attr, start_routine, arg);

    int error = next_pthread_create()(newthread, attr, begin_posix, launch);
    if (error)
        release(launch);
    return error;
}

PROFD_API int thrd_create(thrd_t *thr, thrd_start_t func, void *arg)
{
    struct launch *launch = reserve(func, arg, NULL);
    if (!launch)
        return next_thrd_create()(thr, func, arg);

    int result = next_thrd_create()(thr, begin_c11, launch);
    if (result != thrd_success)
        release(launch);
    return result;
}
