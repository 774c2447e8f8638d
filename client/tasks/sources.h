/*
 * The two things that a sampler is made of. An engine, in client/engines, supplies samples and
 * news of tasks. A source of states, in client/states, tells the ledgers what the threads do.
 */
#ifndef PROFD_TASKS_SOURCES_H
#define PROFD_TASKS_SOURCES_H

#include "client/ledger/ledger.h"
#include "client/tasks/target.h"

struct process;
struct tasks;
struct thread;

/* Why the sampler takes a step. */
enum step_kind {
    STEP_ROUTINE,
    STEP_PUBLISH, /* what is still open is to be sent too */
    STEP_LAST,    /* every thread is due, and nothing is held back */
};

/* An operation is NULL where an engine has nothing to do. Its state is tasks->engine_data. */
struct engine {
    size_t data_bytes; /* zeroed for it */

    /* Calls tasks_follow before it adds a task. On failure, `message` has the cause and the fix. */
    int (*open)(struct tasks *tasks, char message[SAMPLER_MESSAGE_SIZE]);
    void (*close)(struct tasks *tasks); /* after a failed open too */

    /* Passes on all that has happened up to now_ns. Returns when it is next due. */
    uint64_t (*collect)(struct tasks *tasks, uint64_t now_ns, enum step_kind kind);
    /* A descriptor that turns readable if it is due sooner than that, or -1. */
    int (*descriptor)(const struct tasks *tasks);

    /* For one that cannot simply follow quality.stack_bytes. It sets that to what it can do. */
    void (*grow_copy)(struct tasks *tasks, uint32_t stack_bytes);

    void (*before_thread)(struct tasks *tasks, pid_t tid); /* a scan is about to add it */
    void (*forget_thread)(struct tasks *tasks, struct thread *thread);
    void (*forget_program)(struct tasks *tasks, struct process *process); /* at exec, and its end */
};

/* What a thread read from its own clocks, as it was about to end. */
struct thread_report {
    uint64_t time_ns, cpu_ns;
    bool has_slept;
};

struct state_source {
    size_t thread_bytes; /* zeroed for it, at thread->states_data */

    void (*begin)(struct tasks *tasks, struct thread *thread, bool is_newborn);
    /* Brings the ledgers up to date. Returns when it is next due. */
    uint64_t (*tend)(struct tasks *tasks, uint64_t now_ns, enum step_kind kind);
    /* How far the thread's time is known, after tending at now_ns. */
    uint64_t (*known_until_ns)(const struct thread *thread, uint64_t now_ns);

    /* What an engine may know. The first comes before each sample; the others may be NULL. */
    void (*was_sampled)(struct thread *thread, uint64_t time_ns, uint32_t timer);
    void (*was_paused)(struct thread *thread, bool is_over);
    void (*has_reported)(struct tasks *tasks, struct thread *thread,
                         const struct thread_report *report);
};

/* What an engine decides as it opens. */
struct sampling_plan {
    const struct state_source *states;
    const struct state_source *other_states; /* that may take over; NULL if none does */
    struct ledger_rules rules;
    size_t thread_bytes, process_bytes; /* zeroed for it, at the engine_data of each */
    uint64_t exit_news_ns; /* how long its news of a thread's end may take; 0 if it has none */
};

#endif
