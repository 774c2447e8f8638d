/* Facts about the machine and its kernel. */
#ifndef PROFD_OS_MACHINE_H
#define PROFD_OS_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    OS_CPUS_MAX = 1024
};

/* Lists the CPUs that are online, which need be neither all that may be nor those we may use. */
size_t os_online_cpus(uint16_t cpus[OS_CPUS_MAX]);

/* The scheduler's tick. */
uint64_t os_tick_ns(void);

/* False where CPU time is known only in hundredths of a second, and waits for a CPU not at all. */
bool os_has_schedstat(void);

/* False if /proc is missing, or is another pid namespace's, where our pid is someone else's. */
bool os_proc_is_ours(void);

/* A number in /proc/sys/kernel, or `otherwise` if the kernel has no such setting. */
long os_kernel_setting(const char *name, long otherwise);

/* What a process's time namespace adds to CLOCK_MONOTONIC, or `otherwise` if that is unreadable. */
int64_t os_clock_offset_ns(pid_t pid, int64_t otherwise);

#endif
