/* Opens the perf events and their rings, within the limits on descriptors and locked memory. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/sampler/cpu.h"
#include "client/sampler/perf.h"

enum {
    RING_BYTES_MIN = 128 << 10,
    RING_BYTES_INSIDE = 2 << 20,
    RING_BYTES_OUTSIDE = 4 << 20,
    RING_WANTED_MS = 100,
    FDS_MAX = 1 << 20,
    FDS_RESERVED = 24, /* for the socket, and for files on their way through it */
    SCANS_MAX = 4,
    RECORD_OVERHEAD = 256,
};

static struct perf_attributes base_attributes(uint64_t config, bool with_kernel)
{
    return (struct perf_attributes){
        .type = PERF_SOFTWARE,
        .size = sizeof(struct perf_attributes),
        .config = config,
        .flags =
            (with_kernel ? 0 : PERF_EXCLUDE_KERNEL) | PERF_EXCLUDE_HYPERVISOR | PERF_USE_CLOCKID,
        .clockid = CLOCK_MONOTONIC,
    };
}

static int open_event(struct perf_attributes *attributes, pid_t tid, int cpu)
{
    long fd = syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_OPEN_CLOEXEC);
    return fd < 0 ? -errno : (int)fd;
}

int sampler_probe_perf(pid_t pid, bool with_kernel)
{
    struct perf_attributes attributes = base_attributes(PERF_CPU_CLOCK, with_kernel);
    attributes.flags |= PERF_DISABLED;
    int fd = open_event(&attributes, pid, -1);
    if (fd < 0)
        return fd;
    close(fd);
    return 0;
}

void sampler_explain_perf(int status, char message[SAMPLER_MESSAGE_SIZE])
{
    char level[16];
    os_read_file(level, sizeof level, "/proc/sys/kernel/perf_event_paranoid");
    long paranoia = strtol(level, NULL, 10);

    if (status == -EMFILE)
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "perf events need a descriptor for each thread on each CPU, more than the limit "
                 "on open files allows; raise it with `ulimit -n`");
    else if (status == -ENOBUFS)
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "perf events need %d KiB of locked memory for each CPU, more than the limit "
                 "allows; raise it with `ulimit -l`",
                 RING_BYTES_MIN >> 10);
    else if (paranoia > 2)
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "perf events are refused, as kernel.perf_event_paranoid is %ld; to allow them, "
                 "run `sudo sysctl kernel.perf_event_paranoid=2`",
                 paranoia);
    else if (os_task_status(getpid(), gettid(), "\nSeccomp:", 10))
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "perf events are refused by a seccomp filter; allow perf_event_open in it (for "
                 "Docker, `--cap-add PERFMON`)");
    else
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "perf events are refused (%s); `profd doctor` says what this machine allows",
                 strerror(-status));
}

static void close_rings(struct perf *perf)
{
    for (; perf->ring_count; perf->ring_count--) {
        struct perf_ring *ring = &perf->rings[perf->ring_count - 1];
        munmap(ring->control, perf->ring_bytes + (size_t)getpagesize());
        close(ring->fd);
    }
}

/* Each ring belongs to an idle event on our own thread, so that it outlives any of the target's. */
static int open_rings(struct perf *perf)
{
    struct perf_attributes attributes = base_attributes(PERF_DUMMY, false);
    int cpus = (int)least((uint64_t)sysconf(_SC_NPROCESSORS_CONF), PERF_CPUS_MAX);
    size_t page = (size_t)getpagesize();

    /* Nobody waits on a ring, so the target is spared the interrupts that would wake them. */
    attributes.flags |= PERF_DISABLED | PERF_WATERMARK;
    attributes.wakeup_watermark = (uint32_t)perf->ring_bytes;
    for (int cpu = 0; cpu < cpus; cpu++) {
        int fd = open_event(&attributes, 0, cpu);
        if (fd == -ENODEV)
            continue;
        if (fd < 0)
            return fd;
        uint8_t *memory =
            mmap(NULL, perf->ring_bytes + page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (memory == MAP_FAILED) {
            close(fd);
            return -ENOBUFS;
        }
        perf->rings[perf->ring_count++] = (struct perf_ring){
            .cpu = cpu, .fd = fd, .control = (void *)memory, .data = memory + page};
    }
    return 0;
}

static uint64_t bytes_a_second(const struct sampler *sampler)
{
    return (uint64_t)sampler->settings.rate_hz * (sampler->quality.stack_bytes + RECORD_OVERHEAD);
}

static int open_largest_rings(struct sampler *sampler)
{
    struct perf *perf = sampler->perf;
    uint64_t wanted = bytes_a_second(sampler) * RING_WANTED_MS / 1000;

    perf->ring_bytes = sampler->target.inside ? RING_BYTES_INSIDE : RING_BYTES_OUTSIDE;
    /* Switch records and larger stacks need room too, whatever the rate. */
    while (perf->ring_bytes / 2 >= most(wanted, RING_BYTES_INSIDE / 2))
        perf->ring_bytes /= 2;
    for (;;) {
        int status = open_rings(perf);
        if (status != -ENOBUFS || perf->ring_bytes == RING_BYTES_MIN)
            return status;
        close_rings(perf);
        perf->ring_bytes /= 2;
    }
}

uint64_t perf_patience_ns(const struct sampler *sampler)
{
    return sampler->perf->ring_bytes * OS_SECOND / bytes_a_second(sampler) / 5;
}

static struct perf_attributes sampling_attributes(const struct sampler *sampler)
{
    struct perf_attributes attributes = base_attributes(PERF_CPU_CLOCK, sampler->perf->with_kernel);

    attributes.sample_period = sampler->rules.interval_ns;
    attributes.sample_type = PERF_WITH_TID | PERF_WITH_TIME | PERF_WITH_ID | PERF_WITH_REGISTERS |
                             PERF_WITH_STACK |
                             (sampler->perf->with_kernel ? PERF_WITH_CALLCHAIN : 0);
    attributes.sample_regs_user = cpu_perf_registers;
    attributes.sample_stack_user = sampler->quality.stack_bytes;
    attributes.flags |= PERF_INHERIT | PERF_MMAP | PERF_MMAP2 | PERF_COMM | PERF_COMM_EXEC |
                        PERF_TASK | PERF_SAMPLE_ID_ALL | PERF_EXCLUDE_USER_CALLCHAIN;
    if (!sampler->polls)
        attributes.flags |= PERF_CONTEXT_SWITCH;
    /* A forked child of our own host has no rings, and starts a sampler of its own. */
    if (sampler->target.inside)
        attributes.flags |= PERF_INHERIT_THREAD;
    if (sampler->target.before_exec && !sampler->started)
        attributes.flags |= PERF_DISABLED | PERF_ENABLE_ON_EXEC;
    return attributes;
}

static int watch(struct sampler *sampler, pid_t tid)
{
    struct perf *perf = sampler->perf;
    struct perf_attributes attributes = sampling_attributes(sampler);

    for (size_t i = 0; i < perf->ring_count; i++) {
        int fd = perf->fd_count < perf->fd_capacity
                     ? open_event(&attributes, tid, perf->rings[i].cpu)
                     : -EMFILE;
        if (fd < 0)
            return fd;
        perf->fds[perf->fd_count++] = fd;
        if (ioctl(fd, PERF_IOCTL_SET_OUTPUT, perf->rings[i].fd) < 0)
            return -errno;
    }
    return 0;
}

void perf_watch(struct sampler *sampler, pid_t tid)
{
    int status = sampler->perf->failure ? 0 : watch(sampler, tid);
    /* A thread may have ended, and a child may have become another user. */
    if (status < 0 && status != -ESRCH && (status != -EACCES || tid == sampler->target.pid))
        sampler->perf->failure = status;
}

static void close_events(struct perf *perf, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        close(perf->fds[i]);
    memmove(perf->fds + from, perf->fds + to, (perf->fd_count - to) * sizeof *perf->fds);
    perf->fd_count -= to - from;
}

/* Threads born meanwhile may inherit events and get their own too: their samples say which. */
static void watch_all(struct sampler *sampler)
{
    for (int pass = 0; pass < SCANS_MAX; pass++) {
        size_t found = 0;
        for (struct process *process = sampler->processes; process; process = process->next)
            found += processes_scan(sampler, process);
        if (!found || sampler->perf->failure)
            break;
    }
}

int perf_open(struct sampler *sampler, char message[SAMPLER_MESSAGE_SIZE])
{
    struct perf *perf = sampler->perf = os_pages_new(sizeof *perf);
    struct rlimit limit;

    if (!perf)
        return -ENOMEM;
    getrlimit(RLIMIT_NOFILE, &limit);
    perf->fd_capacity = excess(least(limit.rlim_cur, FDS_MAX), FDS_RESERVED);
    perf->fds = os_pages_new(FDS_MAX * sizeof *perf->fds);
    perf->with_kernel = sampler_probe_perf(0, true) == 0;
    int status = perf->fds ? open_largest_rings(sampler) : -ENOMEM;
    perf->fd_capacity = excess(perf->fd_capacity, perf->ring_count);
    if (status == 0 && sampler->target.before_exec)
        perf_watch(sampler, sampler->target.pid);
    else if (status == 0)
        watch_all(sampler);
    if (status == 0)
        status = perf->failure;
    if (status < 0)
        sampler_explain_perf(status, message);
    return status;
}

static void watch_again(void *sampler, pid_t tid)
{
    const struct sampler_target *target = &((struct sampler *)sampler)->target;
    if (tid != target->own_tids[0] && tid != target->own_tids[1])
        perf_watch(sampler, tid);
}

static void watch_if_new(void *sampler, pid_t tid)
{
    const struct thread *thread = threads_find(sampler, tid);
    if (!thread || thread->start_ns >= ((struct sampler *)sampler)->perf->growing_since_ns)
        watch_again(sampler, tid);
}

static void each_thread(struct sampler *sampler, void (*visit)(void *sampler, pid_t tid))
{
    for (const struct process *process = sampler->processes; process; process = process->next) {
        int fd = os_open("/proc/%d/task", process->pid);
        if (fd >= 0)
            os_each_number(fd, visit, sampler);
        os_close(&fd);
    }
}

void perf_grow(struct sampler *sampler, uint32_t stack_bytes)
{
    struct perf *perf = sampler->perf;
    uint32_t old_bytes = sampler->quality.stack_bytes;
    size_t old_count = perf->fd_count;

    /* A ring must still hold a few milliseconds of samples. */
    uint64_t affordable = perf->ring_bytes / most(sampler->settings.rate_hz / 200, 8);
    stack_bytes = (uint32_t)least(stack_bytes, affordable) / 8 * 8;
    if (stack_bytes <= old_bytes || perf->failure)
        return;
    sampler->quality.stack_bytes = stack_bytes;
    perf->growing_since_ns = os_now_ns();
    each_thread(sampler, watch_again);
    /* Whatever was born of a thread that had only the old events is on record by now. */
    perf_drain(sampler, os_now_ns());
    each_thread(sampler, watch_if_new);
    if (perf->failure) {
        close_events(perf, old_count, perf->fd_count);
        sampler->quality.stack_bytes = old_bytes;
        sampler_note(sampler, 0,
                     "The stack copy could not grow, for lack of descriptors. Raise `ulimit -n`, "
                     "or start with a larger --stack-size.");
    } else {
        close_events(perf, 0, old_count);
    }
    perf_drain(sampler, os_now_ns());
    for (struct process *process = sampler->processes; process; process = process->next)
        for (struct thread *thread = process->threads; thread; thread = thread->next)
            memset(thread->event_ids, 0, sizeof thread->event_ids);
}

void perf_close(struct perf *perf)
{
    if (!perf)
        return;
    if (perf->fds)
        close_events(perf, 0, perf->fd_count);
    close_rings(perf);
    os_pages_free(perf->fds, FDS_MAX * sizeof *perf->fds);
    os_pages_free(perf, sizeof *perf);
}
