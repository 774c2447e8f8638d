/* Facts about the machine and its kernel. */
#include "client/os/machine.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/os/clock.h"
#include "client/os/proc.h"

struct cpu_list {
    uint16_t *cpus;
    size_t count;
};

static void add_range(struct cpu_list *list, unsigned long first, unsigned long last)
{
    for (; first <= last && list->count < OS_CPUS_MAX; first++)
        list->cpus[list->count++] = (uint16_t)first;
}

static void visit_stat_line(void *list, char *line)
{
    if (strncmp(line, "cpu", 3) == 0 && line[3] != ' ')
        add_range(list, strtoul(line + 3, NULL, 10), strtoul(line + 3, NULL, 10));
}

size_t os_online_cpus(uint16_t cpus[OS_CPUS_MAX])
{
    struct cpu_list list = {cpus, 0};
    char text[4096], *at = text;

    /* As in 0-3,8,10-11. */
    os_read_file(text, sizeof text, "/sys/devices/system/cpu/online");
    for (; *at >= '0' && *at <= '9'; at += *at == ',') {
        unsigned long first = strtoul(at, &at, 10);
        add_range(&list, first, *at == '-' ? strtoul(at + 1, &at, 10) : first);
    }
    /* A chroot often has /proc alone. */
    int fd = list.count ? -1 : os_open("/proc/stat");
    if (fd >= 0)
        os_each_piece(fd, '\n', visit_stat_line, &list);
    os_close(&fd);
    return list.count;
}

uint64_t os_tick_ns(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return (uint64_t)tick.tv_nsec;
}

bool os_has_schedstat(void)
{
    char text[96];
    os_read_file(text, sizeof text, "/proc/thread-self/schedstat");
    return os_parse_schedstat(text).arrivals;
}

bool os_proc_is_ours(void)
{
    char text[16];
    return os_read_file(text, sizeof text, "/proc/self/stat") > 0 &&
           strtol(text, NULL, 10) == getpid();
}

long os_kernel_setting(const char *name, long otherwise)
{
    char text[32];
    return os_read_file(text, sizeof text, "/proc/sys/kernel/%s", name) > 0 ? strtol(text, NULL, 10)
                                                                            : otherwise;
}

int64_t os_clock_offset_ns(pid_t pid, int64_t otherwise)
{
    char text[128], *at = text + strlen("monotonic");

    if (os_read_file(text, sizeof text, "/proc/%d/timens_offsets", pid) <= at - text)
        return otherwise;
    int64_t seconds = strtoll(at, &at, 10);
    return seconds * (int64_t)OS_SECOND + strtoll(at, NULL, 10);
}
