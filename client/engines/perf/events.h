/* The sampling events: one for each thread on each CPU, which its new threads inherit. */
#ifndef PROFD_ENGINES_PERF_EVENTS_H
#define PROFD_ENGINES_PERF_EVENTS_H

#include "client/engines/perf/rings.h"

/* How events are opened from now on. */
struct perf_sampling {
    uint64_t period_ns;
    uint32_t stack_bytes;
    bool with_kernel, with_switches;
    bool threads_only; /* forked children inherit nothing */
    bool from_exec;
    /* All are inherited from one thread's, and its switch records have events of their own. */
    bool are_shared;
};

struct perf_events {
    struct perf_sampling sampling;
    int *fds;
    size_t count, capacity;
};

/* Makes room for as many as the limit on descriptors allows beside the rings. */
int perf_events_begin(struct perf_events *events, const struct perf_rings *rings);
void perf_events_end(struct perf_events *events);

int perf_events_watch(struct perf_events *events, const struct perf_rings *rings, pid_t tid);

/* Of events that are shared. */
void perf_events_follow_switches(struct perf_events *events, bool is_on);

/* Closes those in a range of places, in the order in which they were opened. */
void perf_events_close(struct perf_events *events, size_t from, size_t to);

/* How many threads can be watched under a limit on descriptors. */
size_t perf_events_thread_limit(uint64_t descriptors, size_t cpus);

#endif
