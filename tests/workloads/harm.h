/* What the programs that a profiler could harm share. */
#ifndef PROFD_WORKLOADS_HARM_H
#define PROFD_WORKLOADS_HARM_H

#include <sys/wait.h>

#include "work.h"

#define HARM_COUNT(array) (sizeof(array) / sizeof *(array))

/* The CPU time that the tests look for. */
enum {
    HARM_WORK_MS = 120
};

__attribute__((unused)) FRAME void host_work(uint64_t ms)
{
    work_spin(ms);
}

/* With one system call, and no buffer to allocate. */
static inline void harm_say_unharmed(void)
{
    static const char line[] = "unharmed\n";
    WORK_CHECK(write(STDOUT_FILENO, line, sizeof line - 1) == sizeof line - 1);
}

static inline void harm_reap(pid_t pid)
{
    int status;
    WORK_CHECK(waitpid(pid, &status, 0) == pid && status == 0);
}

static inline unsigned long harm_number(const char *text)
{
    WORK_CHECK(text);
    return strtoul(text, NULL, 10);
}

#endif
