/* Works out what a thread did between two readings of its clocks, and tells its ledger. */
#ifndef PROFD_STATES_POLLING_ACCOUNT_H
#define PROFD_STATES_POLLING_ACCOUNT_H

#include "client/ledger/ledger.h"
#include "client/os/proc.h"

struct account {
    struct ledger *ledger;
    uint64_t stale_ns; /* how old the reading of a running thread's CPU time can be */
    uint64_t at_ns;    /* of the latest reading */
    struct os_task_clocks clocks;
    uint64_t arrivals; /* on a CPU, since the last sleep that it was given */
    uint64_t pauses;   /* arrivals that the sampler caused, and no reading has shown yet */
    uint64_t seen_asleep_ns;
};

/* True if the thread has run since the last one, or was awake then. */
bool account_reading(struct account *account, uint64_t time_ns, const struct os_task_clocks *clocks,
                     bool is_blocked);

/* The thread's own reading, which knows of no waits for a CPU, and leaves nothing open. */
void account_report(struct account *account, uint64_t time_ns, uint64_t cpu_ns, bool has_slept);

/* With no later reading to come, a wait for a CPU that is not over is counted as it stands. */
void account_close(struct account *account);

#endif
