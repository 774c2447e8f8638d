/* Opens perf events, unless a seccomp filter would kill us for trying. */
#ifndef PROFD_OS_PERF_EVENT_H
#define PROFD_OS_PERF_EVENT_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Ask first, on the thread that will open them. systemd's SystemCallFilter is one that kills. */
bool os_perf_event_is_safe(void);

/* Sets inherit_thread, which the headers of kernels before 5.13 lack. */
void os_perf_event_inherit_to_threads_only(struct perf_event_attr *attributes);

/* Returns a descriptor, or a negative errno. */
int os_perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu, int group_fd);

#endif
