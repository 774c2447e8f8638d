/*
 * A linked program that is left running: `service WORKERS`. Its main thread serves a request of
 * 100 us every 20 ms or so, and each worker one every second. An 's' on stdin makes it stall, and
 * it ends with stdin. It prints {"requests", "longest_ms"}.
 */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/os/clock.h"
#include "profd.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct profd_lock ledger = PROFD_LOCK_INIT("ledger", 0);

static uint64_t serve_request(void)
{
    uint64_t start_ns = os_now_ns();
    {
        PROFD_ZONE("request");
        while (os_now_ns() - start_ns < OS_MS / 10)
            continue;
    }
    return os_now_ns() - start_ns;
}

static void *work(void *first_pause_ms)
{
    for (int pause_ms = *(int *)first_pause_ms; poll(NULL, 0, pause_ms) == 0; pause_ms = 1000)
        serve_request();
    abort();
}

static void *pass_lock(void *unused)
{
    PROFD_LOCK_ACQUIRE(&ledger, pthread_mutex_trylock(&mutex) == 0, pthread_mutex_lock(&mutex));
    PROFD_LOCK_RELEASED(&ledger);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void stall(void)
{
    PROFD_ZONE("stall");
    pthread_t waiter;

    pthread_mutex_lock(&mutex);
    pthread_create(&waiter, NULL, pass_lock, NULL);
    poll(NULL, 0, 1100);
    pthread_mutex_unlock(&mutex);
    pthread_join(waiter, NULL);
    profd_trigger("missed a deadline");
}

int main(int count, char **arguments)
{
    static int pauses_ms[1000];
    uint64_t requests = 0, longest_ns = 0;
    char order = 0;

    if (count != 2 || profd_start(NULL) < 0)
        return 2;
    for (long i = strtol(arguments[1], NULL, 10); i > 0; i--) {
        pthread_t worker;
        if (!pauses_ms[i % 1000])
            pauses_ms[i % 1000] = (int)(i % 1000) + 1;
        if (pthread_create(&worker, NULL, work, &pauses_ms[i % 1000]))
            return 3;
    }
    for (;; requests++) {
        uint64_t taken_ns = serve_request();
        longest_ns = taken_ns > longest_ns ? taken_ns : longest_ns;
        if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 20) == 0)
            continue;
        if (read(STDIN_FILENO, &order, 1) != 1)
            break;
        if (order == 's')
            stall();
    }
    profd_stop();
    printf("{\"requests\": %llu, \"longest_ms\": %.1f}\n", (unsigned long long)requests + 1,
           (double)longest_ns / 1e6);
    return 0;
}
