/* Whether a seccomp filter would punish a system call, found out without coming to harm. */
#ifndef PROFD_OS_SECCOMP_H
#define PROFD_OS_SECCOMP_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/*
 * How many filters a thread is under, or a negative errno. A tid of 0 is the caller. It makes only
 * calls that the dynamic loader makes too. Async-signal-safe, and keeps errno.
 */
int os_seccomp_filters(pid_t tid);

/*
 * False if one of the calls would kill the caller. Under a filter, a child process that nobody else
 * sees tries each, with arguments that make it fail.
 */
bool os_seccomp_spares(const long *calls, size_t count);

#endif
