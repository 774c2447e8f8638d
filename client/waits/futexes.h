/* Reads who holds a lock of glibc's, or which thread is being joined. */
#ifndef PROFD_WAITS_FUTEXES_H
#define PROFD_WAITS_FUTEXES_H

#include "client/tasks/tasks.h"

void futexes_inspect(const struct tasks *tasks, const struct thread *thread,
                     struct wait_finding *found);

#endif
