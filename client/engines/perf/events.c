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
    struct perf_event_attr attributes = {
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
        .disabled = sampling->from_exec,
        .enable_on_exec = sampling->from_exec,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .context_switch = sampling->with_switches && !sampling->are_shared,
    };

    if (sampling->threads_only)
        os_perf_event_inherit_to_threads_only(&attributes);
    return attributes;
}

static struct perf_event_attr switch_attributes_of(const struct perf_sampling *sampling)
{
    struct perf_event_attr attributes = attributes_of(sampling);

    attributes.config = PERF_COUNT_SW_DUMMY;
    attributes.sample_period = 0;
    attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task =
        0;
    attributes.context_switch = 1;
    return attributes;
}

static int add(struct perf_events *events, struct perf_event_attr attributes,
               const struct perf_ring *ring, pid_t tid)
{
    int fd = events->count < events->capacity ? os_perf_event_open(&attributes, tid, ring->cpu, -1)
                                              : -EMFILE;
    if (fd < 0)
        return fd;
    events->fds[events->count++] = fd;
    return (int)OS_SYSCALL(SYS_ioctl, fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd);
}

int perf_events_watch(struct perf_events *events, const struct perf_rings *rings, pid_t tid)
{
    const struct perf_sampling *sampling = &events->sampling;
    int status = 0;

    for (size_t i = 0; status == 0 && i < rings->count; i++) {
        status = add(events, attributes_of(sampling), &rings->items[i], tid);
        if (status == 0 && sampling->are_shared)
            status = add(events, switch_attributes_of(sampling), &rings->items[i], tid);
    }
    return status;
}

void perf_events_follow_switches(struct perf_events *events, bool is_on)
{
    events->sampling.with_switches = is_on;
    for (size_t i = 1; i < events->count; i += 2)
        OS_SYSCALL(SYS_ioctl, events->fds[i],
                   is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void perf_events_close(struct perf_events *events, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        os_close_fd(events->fds[i]);
    memmove(events->fds + from, events->fds + to, (events->count - to) * sizeof *events->fds);
    events->count -= to - from;
}
