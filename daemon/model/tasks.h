/* Finds a model's threads and processes by their ids, whatever its filter. */
#ifndef PROFD_MODEL_TASKS_H
#define PROFD_MODEL_TASKS_H

#include "daemon/model/model.h"

/* Either may be NULL. */
struct model_task {
    const struct model_process *process;
    const struct model_thread *thread;
};

struct task_entry {
    uint64_t key; /* an id */
    uint64_t time_ns;
    struct model_task task;
};

struct task_entries {
    struct task_entry *items;
    size_t count, capacity;
};

struct task_index {
    struct task_entries threads, processes; /* by id and start */
    struct task_entries endings;            /* by the pid that could wait for each, and end */
};

/* The model must outlive it. */
void task_index_build(struct task_index *index, const struct model *model);
void task_index_free(struct task_index *index);

/* The one that had the id at that time. A process comes with its busiest thread. */
struct model_task task_index_thread(const struct task_index *index, uint32_t tid, uint64_t time_ns);
struct model_task task_index_process(const struct task_index *index, uint32_t pid,
                                     uint64_t time_ns);

/* Whom a sleep in this process waited for. A peer that is only "this process" has no thread. */
struct model_task task_index_peer(const struct task_index *index, uint32_t pid,
                                  const struct model_cause *cause, uint64_t time_ns);

/* The children and the other threads of a process that end at from_ns or later, up to *end. */
const struct task_entry *task_index_endings(const struct task_index *index, uint32_t pid,
                                            uint64_t from_ns, const struct task_entry **end);

/* The thread with which a process ends: its main one, if that lasts. NULL if it has none. */
const struct model_thread *task_last_thread(const struct model_process *process);

/* Whether it was nearly always Idle, and mostly under one stack, as a spare worker is. */
bool task_only_idles(const struct model_thread *thread);

uint64_t task_process_cpu_ns(const struct model_process *process);
/* The most resident memory that it was seen with; 0 if it ended before the first look. */
uint64_t task_peak_bytes(const struct model_process *process);

static inline uint64_t task_cpu_ns(const struct model_thread *thread)
{
    return thread->state_ns[WIRE_STATE_USER] + thread->state_ns[WIRE_STATE_KERNEL];
}

#endif
