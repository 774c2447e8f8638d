/* The last word of each thread that ends under the timer engine. */
#include "client/sampler/farewells.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "client/os/clock.h"

enum {
    PLACES = 256,
    FREE = 0,
    WRITING,
    READY,
};

static uint8_t states[PLACES];
static struct farewell places[PLACES];
static uint32_t waiting;

void farewells_leave(uint64_t born_ns)
{
    struct rusage usage = {0};

    for (size_t i = 0; i < PLACES; i++) {
        if (!__atomic_compare_exchange_n(&states[i], &(uint8_t){FREE}, WRITING, false,
                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        getrusage(RUSAGE_THREAD, &usage);
        places[i] = (struct farewell){.tid = gettid(),
                                      .sleeps = (uint32_t)usage.ru_nvcsw,
                                      .born_ns = born_ns,
                                      .cpu_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID),
                                      .time_ns = os_now_ns()};
        prctl(PR_GET_NAME, places[i].name);
        __atomic_fetch_add(&waiting, 1, __ATOMIC_RELAXED);
        __atomic_store_n(&states[i], READY, __ATOMIC_RELEASE);
        return;
    }
}

bool farewells_take(struct farewell *farewell)
{
    for (size_t i = 0; i < PLACES && __atomic_load_n(&waiting, __ATOMIC_RELAXED); i++) {
        if (__atomic_load_n(&states[i], __ATOMIC_ACQUIRE) != READY)
            continue;
        *farewell = places[i];
        __atomic_fetch_sub(&waiting, 1, __ATOMIC_RELAXED);
        __atomic_store_n(&states[i], FREE, __ATOMIC_RELEASE);
        return true;
    }
    return false;
}
