/* What the records in a guest's ring mean for the tables of tasks and their ledgers. */
#ifndef PROFD_ENGINES_TIMER_RECORDS_H
#define PROFD_ENGINES_TIMER_RECORDS_H

#include "client/guest/ring.h"
#include "client/tasks/tasks.h"

/* At the engine_data of each process. */
struct timer_process {
    struct guest_reader reader; /* its ring is NULL while the process has no guest */
    int64_t clock_offset_ns;    /* from the guest's clock to ours */
    uint32_t ticks_lost, records_lost;
    bool has_unloaded;
    uint64_t churn_until_ns; /* its threads come and go, so it is worth looking often */
    uint64_t missed_cpu_ns;  /* in which no tick could come */
};

/* At the engine_data of each thread. */
struct timer_thread {
    uint64_t ticked_cpu_ns, counted_cpu_ns; /* its CPU time at its last tick, and the last check */
    struct {
        uint64_t checked_cpu_ns, user_ticks;
        bool is_in_user_code; /* so it is no long system call, which a tick would end */
    } silence;
    uint64_t check_due_ns, checked_cpu_ns; /* of its filters or its mask */
    bool is_watched, blocks_ticks;
};

/* For the ring: 0 unless perf events are allowed, wanted, and faster than the timer. */
uint64_t timer_event_period_ns(const struct sampler_settings *settings);

void timer_records_plan(struct tasks *tasks);
void timer_records_drain(struct tasks *tasks, struct process *process);
/* For a process whose threads have all ended: only its mappings are still of use. */
void timer_records_drain_maps(struct tasks *tasks, struct process *process);

#endif
