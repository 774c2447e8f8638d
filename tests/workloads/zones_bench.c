/* Times one hook in a loop, on the calling thread's CPU clock. The first argument picks which. */
#ifdef TRACY_ENABLE
#include <tracy/TracyC.h>
#endif
#include <dlfcn.h>
#include <profd.h>

#include "tests/workloads/zones_common.h"

enum {
    BATCHES = 51,
    BATCH = 20000,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct profd_lock hooks = PROFD_LOCK_INIT("bench", 0);
static int (*volatile lock_in_libc)(pthread_mutex_t *),
    (*volatile lock_as_linked)(pthread_mutex_t *);

#define BATCH_OF(name, ...)                                                                        \
    __attribute__((noinline)) static void name(void)                                               \
    {                                                                                              \
        for (int i = 0; i < BATCH; i++) {                                                          \
            __VA_ARGS__;                                                                           \
            __asm__ volatile("" ::: "memory");                                                     \
        }                                                                                          \
    }

#ifdef TRACY_ENABLE
BATCH_OF(zones, TracyCZoneN(zone, "bench", 1) TracyCZoneEnd(zone))
#else
BATCH_OF(zones, PROFD_ZONE("bench"))
#endif
BATCH_OF(bare_locks, lock_in_libc(&mutex); pthread_mutex_unlock(&mutex))
BATCH_OF(wrapped_locks, lock_as_linked(&mutex); pthread_mutex_unlock(&mutex))
BATCH_OF(plain_locks, pthread_mutex_lock(&mutex); pthread_mutex_unlock(&mutex))
BATCH_OF(hooked_locks,
         PROFD_LOCK_ACQUIRE(&hooks, pthread_mutex_trylock(&mutex) == 0, pthread_mutex_lock(&mutex));
         PROFD_LOCK_RELEASED(&hooks); pthread_mutex_unlock(&mutex))

static int compare(const void *left, const void *right)
{
    return *(const double *)left < *(const double *)right ? -1 : 1;
}

static double median(double ns[BATCHES])
{
    qsort(ns, BATCHES, sizeof *ns, compare);
    return ns[BATCHES / 2];
}

static double time_batch(void (*batch)(void))
{
    uint64_t start_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    batch();
    return (double)(os_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / BATCH;
}

/* The pauses let whoever reads the events keep up. */
static void time_zones(void)
{
    double ns[BATCHES];

#ifdef TRACY_ENABLE
    while (!TracyCIsConnected)
        usleep(1000);
#endif
    for (size_t i = 0; i < BATCHES; i++) {
        ns[i] = time_batch(zones);
        usleep(10000);
    }
    printf("{\"ns\": %.2f, \"count\": %d}\n", median(ns), BATCHES * BATCH);
}

/* By turns, since the machine's speed changes by more than the difference. */
static void print_added(void (*bare)(void), void (*watched)(void))
{
    double bare_ns[BATCHES], added_ns[BATCHES];

    CHECK(profd_listening());
    for (size_t i = 0; i < BATCHES; i++) {
        bare_ns[i] = time_batch(bare);
        added_ns[i] = time_batch(watched) - bare_ns[i];
    }
    printf("{\"bare\": %.2f, \"added\": %.2f}\n", median(bare_ns), median(added_ns));
}

static void time_wrapped_locks(void)
{
    lock_in_libc = dlsym(dlopen("libc.so.6", RTLD_NOW), "pthread_mutex_lock");
    lock_as_linked = dlsym(RTLD_DEFAULT, "pthread_mutex_lock");
    CHECK(lock_in_libc != lock_as_linked);
    print_added(bare_locks, wrapped_locks);
}

static void time_hooked_locks(void)
{
    print_added(plain_locks, hooked_locks);
}

/* A million zones a second for ten seconds. */
static void stream(void)
{
    uint64_t start_ns = os_now_ns();

    for (uint64_t sent = 0; sent < 10000000; sent += BATCH) {
        while (os_now_ns() - start_ns < sent * 1000)
            usleep(500);
        zones();
    }
    printf("{\"seconds\": %.2f}\n", (double)(os_now_ns() - start_ns) / OS_SECOND);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

int main(int count, char **arguments)
{
    static const struct mode modes[] = {{"zones", time_zones},
                                        {"wrapped-locks", time_wrapped_locks},
                                        {"hooked-locks", time_hooked_locks},
                                        {"stream", stream},
                                        {0}};

    start_thread(idle, NULL); /* glibc's locks are cheaper in a process with one thread */
    return run_mode(modes, count > 1 ? arguments[1] : NULL);
}
