/* Times one hook in a loop, on the calling thread's CPU clock. The first argument picks which. */
#ifdef TRACY_ENABLE
#include <tracy/TracyC.h>
#endif
#include <profd.h>

#include "tests/workloads/zones_common.h"

enum {
    BATCHES = 51,
    BATCH = 20000,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct profd_lock hooks = PROFD_LOCK_INIT("bench", 0);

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
BATCH_OF(plain_locks, pthread_mutex_lock(&mutex); pthread_mutex_unlock(&mutex))
BATCH_OF(hooked_locks,
         PROFD_LOCK_ACQUIRE(&hooks, pthread_mutex_trylock(&mutex) == 0, pthread_mutex_lock(&mutex));
         PROFD_LOCK_RELEASED(&hooks); pthread_mutex_unlock(&mutex))

static int compare(const void *left, const void *right)
{
    return *(const double *)left < *(const double *)right ? -1 : 1;
}

/* The pauses let whoever reads the events keep up. */
static void print_median(void (*batch)(void))
{
    double ns[BATCHES];

    for (size_t i = 0; i < BATCHES; i++) {
        uint64_t start_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        batch();
        ns[i] = (double)(os_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / BATCH;
        usleep(10000);
    }
    qsort(ns, BATCHES, sizeof *ns, compare);
    printf("{\"ns\": %.2f, \"count\": %d}\n", ns[BATCHES / 2], BATCHES * BATCH);
}

static void time_zones(void)
{
#ifdef TRACY_ENABLE
    while (!TracyCIsConnected)
        usleep(1000);
#endif
    print_median(zones);
}

static void time_plain_locks(void)
{
    print_median(plain_locks);
}

static void time_hooked_locks(void)
{
    print_median(hooked_locks);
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
                                        {"plain-locks", time_plain_locks},
                                        {"hooked-locks", time_hooked_locks},
                                        {"stream", stream},
                                        {0}};

    start_thread(idle, NULL); /* glibc's locks are cheaper in a process with one thread */
    return run_mode(modes, count > 1 ? arguments[1] : NULL);
}
