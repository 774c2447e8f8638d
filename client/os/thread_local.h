/* Thread-local storage that a signal handler may touch. */
#ifndef PROFD_OS_THREAD_LOCAL_H
#define PROFD_OS_THREAD_LOCAL_H

#include <features.h>

/* glibc's other models may allocate on first use. musl's never do, and it refuses this one. */
#ifdef __GLIBC__
#define OS_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#else
#define OS_THREAD_LOCAL __thread
#endif

#endif
