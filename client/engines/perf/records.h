/* What each perf record means for the tables of tasks and their ledgers. */
#ifndef PROFD_ENGINES_PERF_RECORDS_H
#define PROFD_ENGINES_PERF_RECORDS_H

#include "client/engines/perf/callers/callers.h"
#include "client/engines/perf/copy_size.h"
#include "client/engines/perf/rings.h"
#include "client/tasks/tasks.h"

/* At the engine_data of each thread. */
struct perf_thread {
    struct callers_thread callers;
    uint64_t stack_end; /* where a copy of its stack stops for good */
    struct {
        uint64_t cpu_ns, gaps_ns, user_gaps_ns, system_ns;
    } checked; /* as of the last check that its gaps are time in the kernel */
    bool gaps_are_doubted, gaps_are_divided;
    uint32_t event_ids[]; /* for each ring, the newest event that samples it there */
};

struct perf_records {
    struct tasks *tasks;
    const struct perf_rings *rings;
    bool with_kernel;
    bool is_slowed; /* the period is longer, for the back-off */
    uint64_t throttled_until_ns;
    struct perf_copy_size copy_size;
    uint64_t handoffs;             /* switches straight from one thread of the target to another */
    uint64_t left_ns[OS_CPUS_MAX]; /* when one last left the CPU of each ring */
};

/* Takes a struct perf_records. */
perf_rings_visitor perf_records_handle;

#endif
