/* Reads the counters that a zone asked for. Async-signal-safe. */
#ifndef PROFD_TRACE_COUNTERS_H
#define PROFD_TRACE_COUNTERS_H

#include "client/trace/perf_group.h"
#include "schema/trace.h"

/* Of one thread. Zeroed at first. */
struct trace_counters {
    bool tried;
    struct perf_group hardware;
};

enum trace_edge {
    TRACE_EDGE_BEGIN,
    TRACE_EDGE_END,
};

/* Keeps errno. pid tells a forked child from its parent. */
void trace_counters_read(struct trace_counters *counters, uint32_t pid, uint32_t asked,
                         enum trace_edge edge, struct trace_reading *reading);

void trace_counters_close(struct trace_counters *counters);

#endif
