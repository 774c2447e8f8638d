/* Adds the processes and threads that /proc lists and the tables lack. */
#ifndef PROFD_TASKS_SCAN_H
#define PROFD_TASKS_SCAN_H

#include "client/tasks/tasks.h"

/* Each gives NULL if it has ended. A process comes without its threads. */
struct process *scan_add_process(struct tasks *tasks, pid_t pid);
struct thread *scan_add_thread(struct tasks *tasks, struct process *process, pid_t tid);

/* Adds the target alone. On failure, `message` has the cause. */
int scan_add_target(struct tasks *tasks, char message[SAMPLER_MESSAGE_SIZE]);

/* Finds the process's new threads and, from outside, their descendants. Returns how many. */
size_t scan_threads(struct tasks *tasks, struct process *process);

/* Finds the new descendants of one thread, which need not be in the tables. */
void scan_children(struct tasks *tasks, pid_t pid, pid_t tid);

#endif
