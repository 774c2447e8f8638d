/* Builds seccomp filters that tell system calls apart by their number alone. */
#ifndef PROFD_WORKLOADS_FILTER_H
#define PROFD_WORKLOADS_FILTER_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "work.h"

enum {
    FILTER_CALLS_MAX = 16
};

/* The calls that are listed get one verdict, and all others another. The next use overwrites it. */
static inline const struct sock_fprog *filter_prepare(const int *calls, size_t count,
                                                      uint32_t listed, uint32_t others)
{
    static struct sock_filter steps[FILTER_CALLS_MAX + 3];
    static struct sock_fprog program = {.filter = steps};
    struct sock_filter *step = steps;

    WORK_CHECK(count <= FILTER_CALLS_MAX && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    *step++ =
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    for (size_t i = 0; i < count; i++)
        *step++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], count - i, 0);
    *step++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);
    *step++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
    program.len = (unsigned short)(step - steps);
    return &program;
}

/* For the calling thread, and what it starts. */
static inline void filter_install(const struct sock_fprog *program)
{
    WORK_CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program) == 0);
}

#endif
