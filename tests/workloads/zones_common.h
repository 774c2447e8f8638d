/* What the programs that test zones and locks have in common. */
#ifndef PROFD_TESTS_ZONES_COMMON_H
#define PROFD_TESTS_ZONES_COMMON_H

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/os/clock.h"

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), _exit(1)))

struct mode {
    const char *name;
    void (*run)(void);
};

/* The list ends with an empty entry. */
static inline int run_mode(const struct mode *modes, const char *name)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (; name && modes->name; modes++) {
        if (strcmp(modes->name, name) == 0) {
            modes->run();
            return 0;
        }
    }
    fprintf(stderr, "no such mode\n");
    return 2;
}

static inline void burn_ms(uint64_t ms)
{
    uint64_t until_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * OS_MS;
    while (os_clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

static inline pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

/* Returns once the thread has gone to sleep in the kernel. */
static inline void await_sleep(pid_t tid)
{
    char path[64], text[512];

    snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
    do {
        usleep(200);
        FILE *file = fopen(path, "r");
        CHECK(file && fgets(text, sizeof text, file));
        fclose(file);
    } while (!strstr(text, ") S "));
}

/* Prints a word, and waits for the test's answer. */
static inline void pause_at(const char *word)
{
    char line[16];
    puts(word);
    CHECK(fgets(line, sizeof line, stdin));
}

#endif
