/* The table of threads being sampled: their names, their lives, and which are left out. */
#ifndef PROFD_TASKS_THREADS_H
#define PROFD_TASKS_THREADS_H

#include "client/tasks/tasks.h"

struct thread_start {
    pid_t tid, inner_tid; /* the second is looked up if it is 0 */
    const char *name;
    uint64_t time_ns;
    enum ledger_activity activity;
    bool is_newborn; /* time_ns is its birth, so all that its clocks hold is ours to show */
};

struct thread *threads_find(const struct tasks *tasks, pid_t tid);
/* One of the process's, by the id that it has in its own pid namespace. */
struct thread *threads_find_inner(const struct tasks *tasks, const struct process *process,
                                  pid_t inner_tid);

/* NULL for profd's own threads, and past the limit. */
struct thread *threads_add(struct tasks *tasks, struct process *process,
                           const struct thread_start *start);

void threads_announce(struct tasks *tasks, const struct thread *thread, uint64_t time_ns);
void threads_rename(struct tasks *tasks, struct thread *thread, const char *name, uint64_t time_ns);

/* Its name is its own by now, and not just its creator's: leave it out if that is asked for. */
void threads_confirm_name(struct tasks *tasks, struct thread *thread);

/* Takes a sample of a running thread. Its registers are all known, or none. */
void threads_sample(struct tasks *tasks, struct thread *thread, uint32_t timer,
                    struct wire_stack *sample, const uint8_t *stack,
                    const struct stream_stack_extras *extras);

/* Starts its accounts afresh, for a daemon that has none of them. */
void threads_restart(struct tasks *tasks, struct thread *thread, uint64_t time_ns);

/* Its files have gone. True once the engine's news of its end can no longer be expected. */
bool threads_is_lost(const struct tasks *tasks, struct thread *thread, uint64_t now_ns);

/* Each frees it: with no word; after sending the rest of one that lives on; as it ends. */
void threads_free(struct tasks *tasks, struct thread *thread);
void threads_leave(struct tasks *tasks, struct thread *thread, uint64_t time_ns);
void threads_end(struct tasks *tasks, struct thread *thread, uint64_t time_ns);

/* One of the plan's two sources takes over from the other. */
void threads_change_states(struct tasks *tasks, const struct state_source *states);

void threads_mark_busy(struct tasks *tasks, struct thread *thread);
void threads_mark_quiet(struct thread *thread);

#endif
