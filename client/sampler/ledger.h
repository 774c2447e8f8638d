/*
 * Accounts for every nanosecond of one thread. It hears when the thread's activity changes and
 * when it is sampled, and sends the slices and runs that add up to its wall time.
 */
#ifndef PROFD_SAMPLER_LEDGER_H
#define PROFD_SAMPLER_LEDGER_H

#include <stdbool.h>

#include "schema/wire.h"

struct sampler;
struct thread;

enum {
    LEDGER_LANES = 32 /* each CPU has its own sampling timer, and so its own phase */
};

enum ledger_activity {
    LEDGER_RUNNABLE, /* on a CPU or waiting for one: the next news tells which */
    LEDGER_RUNNING,
    LEDGER_PREEMPTED,
    LEDGER_ASLEEP,
};

/* What an engine's silence means. */
struct ledger_rules {
    uint64_t interval_ns;
    uint64_t gap_ns;      /* CPU time with no sample is a gap once it is this long */
    uint64_t lead_ns;     /* how far samples may run ahead of the CPU time that is known */
    bool gaps_are_kernel; /* else they are just not sampled */
};

struct ledger_sleep {
    uint64_t start_ns, end_ns;
    uint64_t read_until_ns; /* when the copy of its stack was complete; 0 if there is none */
    bool tried, announced, copy_was_full;
};

struct ledger {
    enum ledger_activity activity;
    uint64_t cursor_ns; /* time is accounted for up to here */
    unsigned lane;
    int64_t unsampled_ns[LEDGER_LANES];

    bool in_run, run_continues, run_has_sample;
    uint32_t piece_sleeps;
    uint64_t piece_start_ns, piece_cpu_ns, piece_slept_ns;

    struct ledger_sleep sleep;
    struct ledger_sleep ended; /* kept until the clocks have said when the thread really woke */

    /* Spells shorter than an interval, summed until they are worth a record. */
    uint64_t preempted_ns, missed_ns, kernel_ns;

    /* The totals so far, and what the thread's own clocks say that they lack. */
    uint64_t cpu_ns, wait_ns, owed_cpu_ns, owed_wait_ns;
    uint64_t stolen_ns; /* taken out of its CPU time, and not yet out of its samples */
    int64_t cpu_base_ns, wait_base_ns;
    bool has_base, base_is_exact;

    uint64_t lost_ns[WIRE_STATE_COUNT], lost_since_ns;
};

void ledger_begin(struct ledger *ledger, uint64_t time_ns, enum ledger_activity activity);
void ledger_switch(struct sampler *sampler, struct thread *thread, uint64_t time_ns,
                   enum ledger_activity activity);
void ledger_advance(struct sampler *sampler, struct thread *thread, uint64_t time_ns);

/* Adds, at the cursor, short sleeps of which only the sum is known. */
void ledger_doze(struct sampler *sampler, struct thread *thread, uint64_t slept_ns,
                 uint32_t sleeps);

/* Sends a sample. Its weight shrinks if it would claim more CPU time than there was. */
void ledger_sample(struct sampler *sampler, struct thread *thread, struct wire_stack *sample,
                   const uint8_t *stack, const uint64_t *kernel_frames);

/* Compares the totals with the thread's clocks, whose CPU time may be stale_ns behind. */
void ledger_correct(struct ledger *ledger, uint64_t cpu_ns, uint64_t wait_ns, uint64_t stale_ns);

/* True if ledger_settle would now send something that ledger_correct can improve. */
bool ledger_wants_clocks(const struct ledger *ledger, uint64_t now_ns, uint64_t interval_ns,
                         bool publish);

/*
 * Sends what is certain by now_ns and, with `publish`, what is still open too. Returns false
 * once the thread is asleep and the daemon knows all about it.
 */
bool ledger_settle(struct sampler *sampler, struct thread *thread, uint64_t now_ns, bool publish);

/* Sends all that is left. */
void ledger_end(struct sampler *sampler, struct thread *thread, uint64_t time_ns);

#endif
