/* Tells the timer engine when threads begin and end, which perf events would do by themselves. */
#include <pthread.h>

#include "client/api/start.h"
#include "client/os/clock.h"
#include "client/preload/wrap.h"
#include "client/sampler/farewells.h"
#include "client/sampler/timer_signal.h"

WRAP_NEXT(pthread_create)

enum {
    LAUNCHES = 1024
};

/* Not from the heap: freeing it would give the new thread an arena that it may never want. */
static struct launch {
    void *(*routine)(void *); /* NULL while it is free */
    void *argument;
    uint64_t born_ns;
} launches[LAUNCHES];

static __thread uint64_t born_ns __attribute__((tls_model("initial-exec")));
static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool has_key;

static void say_farewell(void *unused)
{
    (void)unused;
    if (timer_signal_number())
        farewells_leave(born_ns);
}

static void make_key(void)
{
    has_key = pthread_key_create(&key, say_farewell) == 0;
}

/* An optimised build makes its last call a jump, so that it is in no stack. */
static void *begin(void *reserved)
{
    struct launch *launch = reserved;
    void *(*routine)(void *) = launch->routine;
    void *argument = launch->argument;

    born_ns = launch->born_ns;
    __atomic_store_n(&launch->routine, NULL, __ATOMIC_RELEASE);
    pthread_setspecific(key, launches);
    start_hurry();
    return routine(argument);
}

static struct launch *reserve(void *(*routine)(void *))
{
    pthread_once(&key_once, make_key);
    for (struct launch *launch = launches; has_key && launch < launches + LAUNCHES; launch++) {
        void *(*none)(void *) = NULL;
        if (__atomic_compare_exchange_n(&launch->routine, &none, routine, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED))
            return launch;
    }
    return NULL;
}

PROFD_API int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
                             void *(*start_routine)(void *), void *arg)
{
    struct launch *launch = timer_signal_number() ? reserve(start_routine) : NULL;
    if (!launch)
        return next_pthread_create()(newthread, attr, start_routine, arg);

    launch->argument = arg;
    launch->born_ns = os_now_ns();
    int error = next_pthread_create()(newthread, attr, begin, launch);
    if (error)
        __atomic_store_n(&launch->routine, NULL, __ATOMIC_RELEASE);
    return error;
}
