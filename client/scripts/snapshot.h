/*
 * Copies the data of a thread that is running, twice in one system call: from the outer ranges in
 * to the first, and out again. What is the same in both copies was so when the first was read.
 */
#ifndef PROFD_SCRIPTS_SNAPSHOT_H
#define PROFD_SCRIPTS_SNAPSHOT_H

#include "client/scripts/memory.h"

enum {
    SCRIPT_SNAPSHOT_BYTES = 256 << 10
};

/* Where a thread's recent walks have read. A zeroed one is empty. */
struct script_plan {
    size_t count;
    uint64_t piece_ns; /* how long a range usually takes to copy */
    bool was_stalled;  /* the last snapshot took much longer than that */
    struct script_planned {
        struct script_range range;
        uint32_t idle_walks;
    } items[SCRIPT_RANGES_MAX];
};

struct script_snapshot {
    struct script_memory before, after;
    _Alignas(8) uint8_t bytes[2][SCRIPT_SNAPSHOT_BYTES];
};

/* If a range has gone, the plan and the copies are left empty. */
void script_snapshot_take(struct script_snapshot *snapshot, struct script_plan *plan, pid_t tid);

/* After a walk of `after`: adds what it missed, and drops what has long been of no use. */
void script_snapshot_learn(const struct script_snapshot *snapshot, struct script_plan *plan);

/* Moves the range that holds an address next to the first, where its copies are closest in time. */
void script_plan_promote(struct script_plan *plan, uint64_t address);

#endif
