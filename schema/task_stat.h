/* What the kernel says of a task and its end. For the client too, so it needs libc alone. */
#ifndef PROFD_SCHEMA_TASK_STAT_H
#define PROFD_SCHEMA_TASK_STAT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

enum {
    TASK_STAT_TEXT_SIZE = 1280
};

struct os_task_stat {
    char name[16];
    char state;
    bool is_exiting; /* or has exited */
    pid_t parent;
    uint32_t threads;
    uint64_t user_ticks, system_ticks, start_ticks; /* of _SC_CLK_TCK */
    uint64_t mapped_bytes; /* 0 once an ending thread has let go of its memory */
    uint64_t stack_start;  /* of the main thread; arguments and variables lie above it */
    int exit_signal;       /* what its parent gets as it ends */
    int cpu;               /* on which it last ran */
    int exit_status;       /* as wait gives it; 0 too if the task is another user's */
};

/* Takes the text of /proc/PID/stat. It leaves `stat` zeroed if that is none. */
static inline bool task_stat_parse(const char *text, struct os_task_stat *stat)
{
    /* As proc(5) numbers them. */
    enum {
        STATE = 3,
        PARENT = 4,
        FLAGS = 9,
        USER = 14,
        SYSTEM = 15,
        THREADS = 20,
        START = 22,
        MAPPED = 23,
        STACK = 28,
        EXIT_SIGNAL = 38,
        PROCESSOR = 39,
        EXIT = 52,
    };
    const uint64_t exiting_flag = 4;
    uint64_t fields[EXIT + 1] = {0};
    const char *name = strchr(text, '('), *end = strrchr(text, ')');

    *stat = (struct os_task_stat){0};
    if (!name || !end || end < name || !end[1])
        return false;
    const char *at = end + 1;
    for (int field = STATE + 1; field <= EXIT && (at = strchr(at + 1, ' ')); field++)
        fields[field] = strtoull(at, NULL, 10);
    *stat = (struct os_task_stat){.state = end[2],
                                  .is_exiting = fields[FLAGS] & exiting_flag,
                                  .parent = (pid_t)fields[PARENT],
                                  .threads = (uint32_t)fields[THREADS],
                                  .user_ticks = fields[USER],
                                  .system_ticks = fields[SYSTEM],
                                  .start_ticks = fields[START],
                                  .mapped_bytes = fields[MAPPED],
                                  .stack_start = fields[STACK],
                                  .exit_signal = (int)fields[EXIT_SIGNAL],
                                  .cpu = (int)fields[PROCESSOR],
                                  .exit_status = (int)fields[EXIT]};
    size_t length = (size_t)(end - name - 1);
    memcpy(stat->name, name + 1, length < sizeof stat->name ? length : sizeof stat->name - 1);
    return true;
}

/*
 * How a process ended, as wait gives it, or -1. `stat` is what was just read under its pid, which
 * counts only until it is reaped. From then on only Linux 6.15 and later remember.
 */
static inline int task_stat_exit_status(int pidfd, const struct os_task_stat *stat)
{
    /* The first version of the kernel's struct pidfd_info. */
    const uint64_t exit_bit = 1 << 3;
    struct {
        uint64_t mask, cgroup;
        uint32_t ids[11];
        int32_t exit_code;
    } info = {.mask = exit_bit};

    /* Signal 0 only asks whether the pid is still its own. */
    if (stat->is_exiting && syscall(SYS_pidfd_send_signal, pidfd, 0, NULL, 0) == 0)
        return stat->exit_status;
    return syscall(SYS_ioctl, pidfd, _IOWR(0xff, 11, info), &info) == 0 && info.mask & exit_bit
               ? info.exit_code
               : -1;
}

#endif
