/*
 * Accounts for every nanosecond of one thread. It hears when the thread's activity changes and
 * when it is sampled, and sends the slices and runs that add up to its wall time.
 */
#ifndef PROFD_LEDGER_LEDGER_H
#define PROFD_LEDGER_LEDGER_H

#include <sys/types.h>

#include "client/stream/stream.h"

enum ledger_activity {
    LEDGER_RUNNABLE, /* on a CPU or waiting for one: the next news tells which */
    LEDGER_RUNNING,
    LEDGER_PREEMPTED,
    LEDGER_ASLEEP,
};

/* What an engine's silence means. */
struct ledger_rules {
    uint64_t interval_ns; /* of the profile: a shorter spell is not worth a record */
    uint64_t period_ns;   /* of the samples */
    uint64_t gap_ns;      /* CPU time with no sample is a gap once it is this long */
    uint64_t lead_ns;     /* how far samples may run ahead of the CPU time that is known */
    uint32_t timers;      /* for each thread: 1, or one on each CPU, each with its own phase */
    bool gaps_are_kernel; /* else they are just not sampled */
};

/* What all the ledgers of a sampler share. */
struct ledger_common {
    struct ledger_rules rules;
    struct stream *stream;
    bool samples_were_lost;        /* set while a gap in them says nothing about the thread */
    uint64_t alert_until_ns;       /* the ledgers set it: short sleeps are about, so look often */
    uint64_t cpu_ns, too_short_ns; /* of all; the second ended before a sample was due */
};

struct ledger;

/* Its owner provides the memory. */
size_t ledger_size(const struct ledger_rules *rules);

/* The clocks of a newborn thread stand at zero. Any other's count from their first reading. */
void ledger_begin(struct ledger *ledger, struct ledger_common *common, pid_t tid, uint64_t time_ns,
                  enum ledger_activity activity, bool is_newborn);

enum ledger_activity ledger_activity(const struct ledger *ledger);
uint64_t ledger_cursor_ns(const struct ledger *ledger);      /* time is accounted for up to here */
uint64_t ledger_sleep_start_ns(const struct ledger *ledger); /* of its latest sleep */
uint64_t ledger_cpu_ns(const struct ledger *ledger);
uint64_t ledger_kernel_gaps_ns(const struct ledger *ledger); /* gaps that were taken for Kernel */
uint64_t ledger_user_gaps_ns(const struct ledger *ledger);   /* their part that went to User */

void ledger_switch(struct ledger *ledger, uint64_t time_ns, enum ledger_activity activity);
void ledger_advance(struct ledger *ledger, uint64_t time_ns);

/* It is on the CPU of this timer at time_ns, and may have been for a while. A sample follows. */
void ledger_find_running(struct ledger *ledger, uint64_t time_ns, uint32_t timer);
/* Which timer counts its CPU time from the cursor on. */
void ledger_set_timer(struct ledger *ledger, uint32_t timer);

/* Adds, at the cursor, short sleeps of which only the sum is known. */
void ledger_add_short_sleeps(struct ledger *ledger, uint64_t slept_ns, uint32_t sleeps);
/* The same for the waits for a CPU that followed them. */
void ledger_add_wakings(struct ledger *ledger, uint64_t wait_ns);

/* Sends a sample. Its weight shrinks if it would claim more CPU time than there was. */
void ledger_sample(struct ledger *ledger, struct wire_stack *sample, const uint8_t *stack,
                   const struct stream_stack_extras *extras);

/* True if it is asleep, and nobody has tried to read the stack of this sleep. */
bool ledger_wants_stack(const struct ledger *ledger);

struct ledger_stack {
    struct wire_stack head; /* time_ns is when the copy was complete */
    const uint8_t *bytes;
    struct stream_stack_extras extras;
    bool fills_copy;        /* a larger copy might hold more */
    bool is_certain;        /* the thread is known to have slept through the copy */
    uint64_t look_ns;       /* unless so: when it was known to be asleep */
    uint64_t since_look_ns; /* the time between that look and the one before */
};

/* Sends the stack of this sleep, or with NULL gives up on it. With no room, it stays wanted. */
void ledger_give_stack(struct ledger *ledger, struct ledger_stack *stack);

/* Larger copies are now taken. True if that makes it want the stack of this sleep again. */
bool ledger_want_larger_stack(struct ledger *ledger);

/* True if ledger_settle would now send something that ledger_correct can improve. */
bool ledger_wants_clocks(const struct ledger *ledger, uint64_t now_ns, bool publish);

/* Compares the totals with the thread's clocks, whose CPU time may be stale_ns behind. */
void ledger_correct(struct ledger *ledger, uint64_t cpu_ns, uint64_t wait_ns, uint64_t stale_ns);

/* The next reading of its clocks is a new start: another source has kept its totals till now. */
void ledger_forget_clocks(struct ledger *ledger);

/* Whether the thread spends enough time in the kernel to explain the gaps that follow. */
void ledger_trust_gaps(struct ledger *ledger, bool trusted);

/* This share of the gaps that follow is User time, under its latest sample. */
void ledger_divide_gaps(struct ledger *ledger, float user_share);

/* While they are held, no CPU time is given up on: a late sample will stand for all of it. */
void ledger_hold_gaps(struct ledger *ledger, bool held);

/*
 * Sends what is certain by now_ns and, with `publish`, what is still open too. Returns false
 * once the thread is asleep and the daemon knows all about it.
 */
bool ledger_settle(struct ledger *ledger, uint64_t now_ns, bool publish);

/* Its timers start from zero again: what they have counted will never be sampled. */
void ledger_restart_timers(struct ledger *ledger);

/* Sends all that is left. */
void ledger_end(struct ledger *ledger, uint64_t time_ns);

#endif
