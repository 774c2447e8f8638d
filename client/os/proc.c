/* Reads /proc and another process's memory. */
#include "client/os/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include "client/os/arithmetic.h"
#include "client/os/clock.h"
#include "client/os/syscall.h"

__attribute__((format(printf, 1, 0))) static int open_path(const char *format, va_list arguments)
{
    char path[PATH_MAX + 64];
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): both callers have started it. */
    vsnprintf(path, sizeof path, format, arguments);
    return (int)OS_SYSCALL(SYS_openat, AT_FDCWD, path,
                           O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

int os_open(const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    int fd = open_path(path_format, arguments);
    va_end(arguments);
    return fd;
}

void os_close(int *fd)
{
    if (*fd >= 0)
        os_close_fd(*fd);
    *fd = -1;
}

ssize_t os_read_text(int fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);
    text[length < 0 ? 0 : length] = 0;
    return length < 0 ? -errno : length;
}

ssize_t os_read_file(char *text, size_t size, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    int fd = open_path(path_format, arguments);
    va_end(arguments);
    *text = 0;
    if (fd < 0)
        return fd;
    ssize_t length = os_read_text(fd, text, size);
    os_close_fd(fd);
    return length;
}

void os_each_piece(int fd, char separator, void (*visit)(void *context, char *piece), void *context)
{
    char text[2 * PATH_MAX];
    size_t held = 0;

    for (ssize_t got; (got = read(fd, text + held, sizeof text - held)) > 0;) {
        char *piece = text, *end = text + held + got;
        for (char *stop; (stop = memchr(piece, separator, (size_t)(end - piece)));
             piece = stop + 1) {
            *stop = 0;
            visit(context, piece);
        }
        held = (size_t)(end - piece) % sizeof text;
        memmove(text, piece, held);
    }
}

void os_each_number(int folder_fd, void (*visit)(void *context, pid_t number), void *context)
{
    _Alignas(struct dirent) char entries[4096];

    lseek(folder_fd, 0, SEEK_SET);
    for (long size; (size = syscall(SYS_getdents64, folder_fd, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            unsigned short length;
            memcpy(&length, entries + at + offsetof(struct dirent, d_reclen), sizeof length);
            long number = strtol(entries + at + offsetof(struct dirent, d_name), NULL, 10);
            if (number > 0)
                visit(context, (pid_t)number);
            at += length;
        }
    }
}

int os_task_stat(pid_t pid, pid_t tid, struct os_task_stat *stat)
{
    char text[TASK_STAT_TEXT_SIZE];
    ssize_t length = os_read_file(text, sizeof text, "/proc/%d/task/%d/stat", pid, tid);

    return task_stat_parse(text, stat) ? 0 : length < 0 ? (int)length : -ESRCH;
}

int os_exit_status(pid_t pid, int pidfd)
{
    struct os_task_stat stat;

    os_task_stat(pid, pid, &stat);
    if (stat.is_exiting && !stat.exit_status && geteuid() &&
        os_task_status(pid, pid, "\nUid:", 10) != geteuid())
        stat.is_exiting = false;
    return task_stat_exit_status(pidfd, &stat);
}

uint64_t os_clock_ticks_ns(uint64_t ticks)
{
    return ticks * (OS_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

struct os_task_clocks os_parse_schedstat(const char *text)
{
    struct os_task_clocks clocks;
    char *at;

    clocks.cpu_ns = strtoull(text, &at, 10);
    clocks.wait_ns = strtoull(at, &at, 10);
    clocks.arrivals = strtoull(at, &at, 10);
    return clocks;
}

uint64_t os_task_status(pid_t pid, pid_t tid, const char *key, int base)
{
    char text[4096];
    os_read_file(text, sizeof text, "/proc/%d/task/%d/status", pid, tid);
    char *line = strstr(text, key);
    if (!line)
        return 0;
    *strchrnul(line + 1, '\n') = 0;
    const char *last = strrchr(line, '\t');
    return last ? strtoull(last, NULL, base) : 0;
}

struct mapping_walk {
    void (*visit)(void *context, const struct os_mapping *mapping);
    void *context;
};

bool os_parse_mapping(char *line, struct os_mapping *mapping)
{
    mapping->start = strtoull(line, &line, 16);
    if (*line != '-')
        return false;
    mapping->end = strtoull(line + 1, &line, 16);
    if (strnlen(line, sizeof " r-xp ") < sizeof " r-xp ")
        return false;
    mapping->executable = line[3] == 'x';
    mapping->offset = strtoull(line + 6, &line, 16);
    if (!*line)
        return false;
    unsigned major = (unsigned)strtoul(line, &line, 16);
    mapping->device = makedev(major, (unsigned)strtoul(line + (*line == ':'), &line, 16));
    mapping->inode = strtoull(line, &line, 10);
    mapping->path = line + strspn(line, " ");
    return true;
}

static void visit_maps_line(void *context, char *line)
{
    const struct mapping_walk *walk = context;
    struct os_mapping mapping;

    if (os_parse_mapping(line, &mapping))
        walk->visit(walk->context, &mapping);
}

void os_each_mapping(pid_t tid, void (*visit)(void *context, const struct os_mapping *mapping),
                     void *context)
{
    int fd = os_open("/proc/%d/maps", tid);
    if (fd >= 0)
        os_each_piece(fd, '\n', visit_maps_line, &(struct mapping_walk){visit, context});
    os_close(&fd);
}

ssize_t os_read_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec here = {bytes, size}, there = {(void *)(uintptr_t)address, size};
    long copied = syscall(SYS_process_vm_readv, tid, &here, 1ul, &there, 1ul, 0ul);
    return copied < 0 ? -errno : copied;
}
