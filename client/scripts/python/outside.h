/* Reads a CPython from another thread or process, and never stops it. */
#ifndef PROFD_SCRIPTS_PYTHON_OUTSIDE_H
#define PROFD_SCRIPTS_PYTHON_OUTSIDE_H

#include "client/scripts/python/agreement.h"
#include "client/scripts/workspace.h"

/* Fills in the symbols. False if the process has no Python, or has yet to load it. */
bool python_find_outside(struct python *python, pid_t tid);

/* Gives each thread state, newest first, with its thread's id in its own pid namespace. */
void python_each_thread(const struct python *python, pid_t tid,
                        void (*visit)(void *context, uint64_t thread_state, pid_t inner_tid),
                        void *context);
pid_t python_thread_id(const struct python *python, pid_t tid, uint64_t thread_state);

struct python_reading {
    struct python python; /* first, as this is the context of python_describe too */
    uint64_t thread_state;
    /* For a thread that is running; else NULL. */
    struct python_history *history;
    struct script_snapshot *snapshot;
    struct python_stack *other_stack;
};

/* The runtime borrows the reading. */
struct profd_runtime python_outside_runtime(struct python_reading *reading);

#endif
