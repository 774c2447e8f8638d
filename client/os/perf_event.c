/* Opens perf events, unless a seccomp filter would kill us for trying. */
#include "client/os/perf_event.h"

#include "client/os/seccomp.h"
#include "client/os/syscall.h"

bool os_perf_event_is_safe(void)
{
    /* Filters are only ever added, so an answer holds for as long as their number does. */
    static int tried_under, answer;
    int filters = os_seccomp_filters(0);

    if (filters == 0)
        return true;
    if (__atomic_load_n(&tried_under, __ATOMIC_ACQUIRE) != filters) {
        __atomic_store_n(&answer, os_seccomp_spares((const long[]){SYS_perf_event_open}, 1),
                         __ATOMIC_RELAXED);
        __atomic_store_n(&tried_under, filters, __ATOMIC_RELEASE);
    }
    return __atomic_load_n(&answer, __ATOMIC_RELAXED);
}

void os_perf_event_inherit_to_threads_only(struct perf_event_attr *attributes)
{
    unsigned char *flags =
        (unsigned char *)attributes + offsetof(struct perf_event_attr, read_format) + 8;
    flags[35 / 8] |= 1 << 35 % 8;
}

int os_perf_event_open(struct perf_event_attr *attributes, pid_t tid, int cpu, int group_fd)
{
    attributes->size = sizeof *attributes;
    return (int)OS_SYSCALL(SYS_perf_event_open, attributes, tid, cpu, group_fd,
                           PERF_FLAG_FD_CLOEXEC);
}
