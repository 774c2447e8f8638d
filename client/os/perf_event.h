/* Opens perf events, unless a seccomp filter would kill us for trying. */
#ifndef PROFD_OS_PERF_EVENT_H
#define PROFD_OS_PERF_EVENT_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

/* Ask first, on the thread that will open them. systemd's SystemCallFilter is one that kills. */
bool os_perf_event_is_safe(void);

/* Returns a descriptor, or a negative errno. */
int os_perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu, int group_fd);

#endif
