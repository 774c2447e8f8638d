/* Opens and closes the sampling events, within the limit on descriptors. */
#include "client/engines/perf/events.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "client/os/arithmetic.h"
#include "client/os/memory.h"
#include "client/os/perf_event.h"
#include "client/os/syscall.h"

enum {
    FDS_MAX = 1 << 18,
    FDS_RESERVED = 40, /* for the socket, files on their way through it, and a daemon beside us */
};

static size_t capacity_under(uint64_t descriptors, size_t cpus)
{
    return excess(least(descriptors, FDS_MAX), FDS_RESERVED + cpus);
}

size_t perf_events_thread_limit(uint64_t descriptors, size_t cpus)
{
    return capacity_under(descriptors, cpus) / most(cpus, 1);
}

int perf_events_begin(struct perf_events *events, const struct perf_rings *rings)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    events->capacity = capacity_under(limit.rlim_cur, rings->count);
    if (!events->capacity)
        return -EMFILE;
    events->fds = os_pages_new(events->capacity * sizeof *events->fds);
    return events->fds ? 0 : -ENOMEM;
}

void perf_events_end(struct perf_events *events)
{
    if (!events->fds)
        return;
    perf_events_close(events, 0, events->count);
    os_pages_free(events->fds, events->capacity * sizeof *events->fds);
}

static struct perf_event_attr attributes_of(const struct perf_sampling *sampling)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = sampling->period_ns,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_PERIOD |
                       (sampling->with_kernel ? PERF_SAMPLE_CALLCHAIN : 0) | PERF_SAMPLE_REGS_USER |
                       PERF_SAMPLE_STACK_USER,
        .sample_regs_user = cpu_perf_registers,
        .sample_stack_user = sampling->stack_bytes,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .exclude_kernel = !sampling->with_kernel,
        .exclude_hv = 1,
        .exclude_callchain_user = 1,
        .inherit = 1,
        .inherit_thread = sampling->threads_only,
        .disabled = sampling->from_exec,
        .enable_on_exec = sampling->from_exec,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .context_switch = sampling->with_switches,
    };
}

int perf_events_watch(struct perf_events *events, const struct perf_rings *rings, pid_t tid)
{
    struct perf_event_attr attributes = attributes_of(&events->sampling);
    int status = 0;

    for (size_t i = 0; status == 0 && i < rings->count; i++) {
        int fd = events->count < events->capacity
                     ? os_perf_event_open(&attributes, tid, rings->items[i].cpu, -1)
                     : -EMFILE;
        if (fd < 0)
            return fd;
        events->fds[events->count++] = fd;
        status = (int)OS_SYSCALL(SYS_ioctl, fd, PERF_EVENT_IOC_SET_OUTPUT, rings->items[i].fd);
    }
    return status;
}

void perf_events_close(struct perf_events *events, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        os_close_fd(events->fds[i]);
    memmove(events->fds + from, events->fds + to, (events->count - to) * sizeof *events->fds);
    events->count -= to - from;
}
