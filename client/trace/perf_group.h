/* Two perf events that count together, on one thread and perhaps those that it starts. */
#ifndef PROFD_TRACE_PERF_GROUP_H
#define PROFD_TRACE_PERF_GROUP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    PERF_GROUP_EVENTS = 2,
    PERF_GROUP_THREADS_MAX = 128,
};

struct perf_group_events {
    uint32_t type;
    uint64_t configs[PERF_GROUP_EVENTS];
};

/* Zeroed, it is closed. The ids tell our descriptors from any that the host put in their place. */
struct perf_group {
    int fds[PERF_GROUP_EVENTS];
    uint64_t ids[PERF_GROUP_EVENTS];
};

/* One for each thread that the process had when they were opened. */
struct perf_groups {
    size_t count;
    struct perf_group items[PERF_GROUP_THREADS_MAX];
};

/* All are async-signal-safe. These count user time only, and return 0 or a negative errno. */
int perf_group_open_thread(struct perf_group *group, const struct perf_group_events *events);
int perf_group_open_process(struct perf_groups *groups, const struct perf_group_events *events);

/* The sums. False if a group is closed, or has had to share the hardware, and so missed events. */
bool perf_group_read(const struct perf_group *groups, size_t count,
                     uint64_t totals[PERF_GROUP_EVENTS]);

void perf_group_close(struct perf_group *group);

#endif
