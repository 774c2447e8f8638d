/* Reads a thread's files in /proc, and its clocks. */
#ifndef PROFD_TASKS_THREAD_FILES_H
#define PROFD_TASKS_THREAD_FILES_H

#include "client/tasks/tasks.h"

/* Reads through *fd, which stays open while descriptors are plentiful. */
ssize_t thread_files_read(struct tasks *tasks, const struct thread *thread, int *fd,
                          const char *file, char *text, size_t size);
void thread_files_close(struct tasks *tasks, int *fd);

/*
 * False if the thread has gone. A running thread's CPU time is up to a tick old, unless it is read
 * from inside and `exact`. That lets the scheduler end the thread's turn between ticks.
 */
bool thread_files_read_clocks(struct tasks *tasks, struct thread *thread, bool exact,
                              struct os_task_clocks *clocks);

#endif
