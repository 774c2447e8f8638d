/* The table of processes being sampled: their lives, their code, and their memory and CPU use. */
#ifndef PROFD_TASKS_PROCESSES_H
#define PROFD_TASKS_PROCESSES_H

#include "client/tasks/tasks.h"

struct process_start {
    pid_t pid, parent_pid, inner_pid; /* the last is looked up if it is 0 */
    const char *name;
    uint64_t time_ns;
    enum wire_process_event event;
};

struct process *processes_find(const struct tasks *tasks, pid_t pid);

/* Adds and announces one, with no threads yet. NULL if there is no memory. */
struct process *processes_add(struct tasks *tasks, const struct process_start *start);

/* Until it lasts or makes a task, a fork is presumed to be in our pid namespace like a sibling. */
void processes_settle_inner_pid(struct tasks *tasks, struct process *process);

void processes_announce(struct tasks *tasks, struct process *process, enum wire_process_event event,
                        uint64_t time_ns);

/* It runs another program from time_ns on, and all that was known of its code is void. */
void processes_exec(struct tasks *tasks, struct process *process, const char *name,
                    uint64_t time_ns);

void processes_send_end(struct tasks *tasks, pid_t pid, uint64_t time_ns, enum wire_ending ending,
                        int code);

/* Ends those with no threads left. The target's own end is the sampler's to send. */
void processes_reap(struct tasks *tasks, uint64_t now_ns);
void processes_free(struct tasks *tasks, struct process *process);

/* A tid through which the process's memory can be reached, even if its main thread has ended. */
pid_t processes_live_tid(const struct tasks *tasks, const struct process *process);

/* Sends mappings where a scan is due, and new command lines and names of code, dated time_ns. */
void processes_send_code(struct tasks *tasks, uint64_t time_ns, bool last);

/* How much of a copy from sp up can hold frames. */
uint32_t processes_trim_stack(struct process *process, uint64_t sp, uint32_t stack_bytes);

struct process_pages {
    uint64_t mapped, resident;
};
bool processes_read_pages(struct tasks *tasks, struct process *process,
                          struct process_pages *pages);
void processes_send_usage(struct tasks *tasks, uint64_t now_ns);

#endif
