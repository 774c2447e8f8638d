/*
 * Tells when a target switches so often that following each switch would slow it much. A record
 * costs a switch about a microsecond. Stopping and starting a thread's timer costs it ten more in a
 * virtual machine, unless the next thread takes that timer over.
 */
#ifndef PROFD_ENGINES_PERF_BACKOFF_H
#define PROFD_ENGINES_PERF_BACKOFF_H

#include <stdbool.h>
#include <stdint.h>

enum {
    BACKOFF_SWITCHES_A_CPU_SECOND = 40000
};

/* The totals so far. */
struct backoff_reading {
    uint64_t time_ns, cpu_ns, switches;
    uint64_t handoffs; /* switches from one thread of the target straight to another */
};

/* A zeroed one is ready. */
struct backoff {
    bool is_on;
    bool is_by_handoffs; /* most of the switches that brought it on were */
    uint64_t credit;     /* switches that a calm target may make in one burst */
    struct backoff_reading since;
};

/* True if that turns it on or off. */
bool backoff_judge(struct backoff *backoff, struct backoff_reading now);

#endif
