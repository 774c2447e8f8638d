/* Tells a wait for an interpreter's global lock from other sleeps on a futex. */
#ifndef PROFD_SCRIPTS_LOCKS_H
#define PROFD_SCRIPTS_LOCKS_H

#include "client/tasks/tasks.h"

/* If it is one, this fills in the lock and its holder. */
bool scripts_inspect_futex(struct tasks *tasks, struct thread *thread, struct wait_finding *found);

#endif
