/* What the sampler's workloads share: spinning for a known CPU time, and picking a case to run. */
#ifndef PROFD_WORKLOADS_WORK_H
#define PROFD_WORKLOADS_WORK_H

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A frame of its own, under its own name. */
#ifdef __clang__
#define FRAME __attribute__((noinline, used)) static
#else
#define FRAME __attribute__((noipa)) static
#endif

#define WORK_MS 1000000ull

static inline uint64_t work_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 * WORK_MS + (uint64_t)now.tv_nsec;
}

/* Nearly all of it is in the caller, since the clock is read only now and then. */
__attribute__((always_inline)) static inline void work_spin_ns(uint64_t cpu_ns)
{
    uint64_t until_ns = work_clock_ns(CLOCK_THREAD_CPUTIME_ID) + cpu_ns;
    do {
        for (unsigned i = 0; i < (cpu_ns < WORK_MS ? 20000 : 200000); i++)
            __asm__ volatile("");
    } while (work_clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns);
}

#define work_spin(ms) work_spin_ns((uint64_t)(ms)*WORK_MS)

static inline void work_sleep_ns(uint64_t ns)
{
    struct timespec time = {(time_t)(ns / 1000 / WORK_MS), (long)(ns % (1000 * WORK_MS))};
    nanosleep(&time, NULL);
}

static inline void work_say(const char *line)
{
    puts(line);
    fflush(stdout);
}

/* Says "ready", and waits for a line on stdin or its end. */
static inline void work_await_go(void)
{
    work_say("ready");
    for (int c = 0; c != '\n' && c != EOF;)
        c = getchar();
}

#define WORK_CHECK(condition)                                                                      \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static inline pthread_t work_thread(void *(*run)(void *), const void *argument)
{
    pthread_t thread;
    WORK_CHECK(pthread_create(&thread, NULL, run, (void *)argument) == 0);
    return thread;
}

struct work_case {
    const char *name;
    void (*run)(char **arguments);
};

/* Runs the case that the first argument names. The list ends with {0}. */
static inline int work_main(char **argv, const struct work_case *cases)
{
    while (cases->name && (!argv[1] || strcmp(cases->name, argv[1]) != 0))
        cases++;
    WORK_CHECK(cases->name);
    cases->run(argv + 2);
    return 0;
}

#endif
