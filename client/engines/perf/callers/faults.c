/* Pairs the two ends of a fault, and starts again when their counts drift apart. */
#include "client/engines/perf/callers/faults.h"

#include "client/os/arithmetic.h"

enum {
    PERIOD = 331, /* a prime, which no loop over pages keeps step with */
    RING_STACKS = 7,
    PERIODS_MAX = 16, /* that one stands for, when the ring had no room for the others */
};

static void start(struct faults *faults)
{
    faults->begun_entries = faults->weighed_exits = 0;
    trap_time_faults(&faults->trap, PERIOD);
}

void faults_open(struct faults *faults, pid_t tid, uint32_t stack_bytes)
{
    faults->is_open = trap_open(&faults->trap, tid, stack_bytes, RING_STACKS) == 0;
    if (faults->is_open)
        start(faults);
}

void faults_close(struct faults *faults)
{
    if (faults->is_open)
        trap_close(&faults->trap);
    faults->is_open = false;
}

bool faults_take(struct faults *faults, void *room, struct trap_firing *firing)
{
    while (faults->is_open && trap_take(&faults->trap, room, firing)) {
        if (!firing->stack) {
            bool is_second = firing->entries - faults->begun_entries <= 1;
            faults->firing_ns = is_second ? excess(firing->cpu_ns, faults->begun_cpu_ns) : 0;
            faults->begun_entries = firing->entries;
            faults->begun_cpu_ns = firing->cpu_ns;
        } else if (firing->entries == faults->begun_entries) {
            /* One firing lies in this time. The way in and out does not, and takes about half. */
            firing->sample.weight_ns =
                excess(firing->cpu_ns, faults->begun_cpu_ns + faults->firing_ns / 2) *
                least(firing->exits - faults->weighed_exits, (uint64_t)PERIOD * PERIODS_MAX);
            faults->weighed_exits = firing->exits;
            return true;
        } else {
            /* A fault that reads the disk, or ends in a signal, is counted only as it begins. */
            trap_clear(&faults->trap);
            start(faults);
        }
    }
    return false;
}
