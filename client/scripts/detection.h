/* Finds, from outside, which interpreter a process runs and which of its threads are its own. */
#ifndef PROFD_SCRIPTS_DETECTION_H
#define PROFD_SCRIPTS_DETECTION_H

#include "client/tasks/tasks.h"

/* It finds a Ruby too, on the way. */
bool scripts_runs_python(struct tasks *tasks, struct process *process);

/* CPython's struct for a thread of such a process, or 0. */
uint64_t scripts_python_state(struct tasks *tasks, struct thread *thread);

#endif
