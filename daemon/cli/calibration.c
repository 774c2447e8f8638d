/* A thread that now and then takes the CPU from one of the target's, and times a loop on it. */
#include "daemon/cli/calibration.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/param.h>

#include "daemon/base/clock.h"
#include "daemon/base/memory.h"
#include "daemon/cpu/yardstick.h"

/* No round number, with which a loop could keep step. */
#define PERIOD_MIN_NS (19373 * CLOCK_MS / 1000)
#define PERIOD_MAX_NS (10 * PERIOD_MIN_NS)

enum {
    AGE_OVER_PERIOD = 200, /* a long recording needs them less often */
    WARM_ROUNDS = 500,
    TIMED_ROUNDS = 1000,
};

enum stage {
    UNPLACED, /* the sampler is to choose a CPU */
    PLACED,   /* the thread is to measure it */
    MEASURED, /* the sampler is to send that */
};

struct calibration {
    struct sampler *sampler;
    pthread_t thread;
    sem_t stop;
    enum stage stage;
    uint64_t time_ns, took_ns;
};

static void measure(struct calibration *calibration)
{
    yardstick_run(WARM_ROUNDS);
    calibration->time_ns = clock_ns(CLOCK_MONOTONIC);
    yardstick_run(TIMED_ROUNDS);
    calibration->took_ns = clock_ns(CLOCK_MONOTONIC) - calibration->time_ns;
    __atomic_store_n(&calibration->stage, MEASURED, __ATOMIC_RELEASE);
}

/* It keeps its own time: if the sampler woke it, that could be the neighbour that it measured. */
static void *run(void *context)
{
    struct calibration *calibration = context;
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), now_ns = start_ns;

    for (;;) {
        uint64_t due_ns =
            now_ns + MIN(MAX((now_ns - start_ns) / AGE_OVER_PERIOD, PERIOD_MIN_NS), PERIOD_MAX_NS);
        struct timespec due = {(time_t)(due_ns / CLOCK_SECOND), (long)(due_ns % CLOCK_SECOND)};
        if (sem_clockwait(&calibration->stop, CLOCK_MONOTONIC, &due) == 0)
            return NULL;
        now_ns = clock_ns(CLOCK_MONOTONIC);
        if (__atomic_load_n(&calibration->stage, __ATOMIC_ACQUIRE) == PLACED)
            measure(calibration);
    }
}

struct calibration *calibration_start(struct sampler *sampler)
{
    struct calibration *calibration = memory_new(sizeof *calibration);

    calibration->sampler = sampler;
    sem_init(&calibration->stop, 0, 0);
    if (pthread_create(&calibration->thread, NULL, run, calibration) == 0)
        return calibration;
    sampler_warn(sampler,
                 "the machine's speed is not measured, as profd can start no more threads; "
                 "raise `ulimit -u`");
    free(calibration);
    return NULL;
}

static bool place(struct calibration *calibration)
{
    int cpu = sampler_borrow_cpu(calibration->sampler);
    cpu_set_t only = {0};

    if (cpu < 0)
        return false;
    CPU_SET(cpu, &only);
    return pthread_setaffinity_np(calibration->thread, sizeof only, &only) == 0;
}

void calibration_tend(struct calibration *calibration)
{
    enum stage stage =
        calibration ? __atomic_load_n(&calibration->stage, __ATOMIC_ACQUIRE) : PLACED;

    if (stage == PLACED)
        return;
    /* A coarse clock may not have moved. */
    if (stage == MEASURED && calibration->took_ns)
        sampler_put_speed(calibration->sampler, calibration->time_ns,
                          TIMED_ROUNDS * CLOCK_MS / calibration->took_ns);
    __atomic_store_n(&calibration->stage, place(calibration) ? PLACED : UNPLACED, __ATOMIC_RELEASE);
}

void calibration_stop(struct calibration *calibration)
{
    cpu_set_t all;

    if (!calibration)
        return;
    /* A real-time thread of the target's might never give that CPU up. */
    if (sched_getaffinity(0, sizeof all, &all) == 0)
        pthread_setaffinity_np(calibration->thread, sizeof all, &all);
    sem_post(&calibration->stop);
    pthread_join(calibration->thread, NULL);
    free(calibration);
}
