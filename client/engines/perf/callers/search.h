/*
 * Lists the places at which a process may call the kernel, to be tried a few at a time. It is for
 * calls so long or so rare that no sample finds the thread just back from one.
 */
#ifndef PROFD_ENGINES_PERF_CALLERS_SEARCH_H
#define PROFD_ENGINES_PERF_CALLERS_SEARCH_H

#include "client/engines/perf/callers/trap.h"

enum {
    SEARCH_FILES = 4,
    SEARCH_LIKELY_MAX = 96,
    SEARCH_OTHERS_MAX = 1024,
};

/* The sites of the last few files, as offsets from the start of their code. */
struct search_files {
    struct search_file {
        uint64_t inode, size;
        uint32_t likely_count, other_count;
        uint32_t likely[SEARCH_LIKELY_MAX], others[SEARCH_OTHERS_MAX];
    } items[SEARCH_FILES];
    size_t next;
};

/* Of one program. A zeroed one is at its start. */
struct search {
    uint64_t start, inode, size; /* of the code */
    uint64_t longest_ns;         /* the longest call that this round allows for */
    uint32_t round, in_round, next_other;
    bool has_no_code;
};

struct search_batch {
    uint64_t sites[TRAP_EVENTS_MAX];
    size_t count;
    uint64_t dwell_ns; /* the CPU time to wait for one to be passed */
};

/*
 * A call may last up to longest_ns. `scratch` has WIRE_STACK_MAX bytes. The batch is empty if the
 * code cannot be read.
 */
struct search_batch search_next(struct search *search, struct search_files *files, pid_t tid,
                                uint64_t longest_ns, uint8_t *scratch);

#endif
