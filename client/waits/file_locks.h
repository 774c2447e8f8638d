/* Reads from /proc/locks who holds the lock that a process waits for. */
#ifndef PROFD_WAITS_FILE_LOCKS_H
#define PROFD_WAITS_FILE_LOCKS_H

#include "client/waits/wait.h"

/* The kernel names no process for the lock of an open file description. */
void file_locks_find_holder(pid_t pid, struct wait_finding *found);

#endif
