/* Reads /proc and another process's memory, with no stdio stream and no allocation. */
#ifndef PROFD_OS_PROC_H
#define PROFD_OS_PROC_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "schema/task_stat.h"

/* Opens for reading, without ever blocking on a pipe. Returns a descriptor or a negative errno. */
__attribute__((format(printf, 1, 2))) int os_open(const char *path_format, ...);
void os_close(int *fd); /* sets it to -1, which it may be already */

/* Each reads from the start, ends the text with a NUL, and returns its length. */
ssize_t os_read_text(int fd, char *text, size_t size);
__attribute__((format(printf, 3, 4))) ssize_t os_read_file(char *text, size_t size,
                                                           const char *path_format, ...);

/* Calls visit for each piece of the file that the separator ends. */
void os_each_piece(int fd, char separator, void (*visit)(void *context, char *piece),
                   void *context);

/* Calls visit for each entry of the folder that is named by a number. */
void os_each_number(int folder_fd, void (*visit)(void *context, pid_t number), void *context);

int os_task_stat(pid_t pid, pid_t tid, struct os_task_stat *stat);

static inline bool os_task_has_ended(const struct os_task_stat *stat)
{
    return stat->state == 'Z' || stat->state == 'X';
}

/* How a process ended, as wait gives it, or -1. */
int os_exit_status(pid_t pid, int pidfd);

uint64_t os_clock_ticks_ns(uint64_t ticks);

/* What the scheduler has counted for a thread. */
struct os_task_clocks {
    uint64_t cpu_ns, wait_ns, arrivals;
};
struct os_task_clocks os_parse_schedstat(const char *text);

/* The last number on a line of a task's status file, such as "\nNSpid:"; 0 if there is none. */
uint64_t os_task_status(pid_t pid, pid_t tid, const char *key, int base);

struct os_mapping {
    uint64_t start, end, offset, device, inode;
    bool executable;
    const char *path;
};
/* A line of /proc/PID/maps, into which the path then points. */
bool os_parse_mapping(char *line, struct os_mapping *mapping);
void os_each_mapping(pid_t tid, void (*visit)(void *context, const struct os_mapping *mapping),
                     void *context);

/* Copies up to the first page that cannot be read. Async-signal-safe, but it may set errno. */
ssize_t os_read_memory(pid_t tid, uint64_t address, void *bytes, size_t size);

#endif
