/* Keeps the tables up to date from /proc, for engines that bring no news of their own. */
#ifndef PROFD_TASKS_DISCOVERY_H
#define PROFD_TASKS_DISCOVERY_H

#include "client/tasks/tasks.h"

/* Adds the target and all below it, unless it is held back. Fails as an engine's open does. */
int discovery_begin(struct tasks *tasks, char message[SAMPLER_MESSAGE_SIZE]);

/* Execs and mappings. Call it before samples are passed on, which need them. */
void discovery_follow_code(struct tasks *tasks, uint64_t now_ns);

/* Before a sample at that address, which may lie in a library that has only just been loaded. */
void discovery_expect_code(struct tasks *tasks, struct process *process, uint64_t pc);

/* What a program says of itself. */
struct discovery_program {
    const char *name;
    uint64_t stack_mark; /* an address among its arguments */
    uint64_t time_ns;    /* at which it ran */
    bool is_surely_new;
};

/* For an engine that hears from it. It may have come by an exec that has not been noticed. */
void discovery_meet_program(struct tasks *tasks, struct process *process,
                            const struct discovery_program *program);

/* New threads, new processes and new names. */
void discovery_follow_tasks(struct tasks *tasks, uint64_t now_ns, enum step_kind kind);

#endif
