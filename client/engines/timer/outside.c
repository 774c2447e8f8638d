/* The timer engine under `record`: takes a ring from each process that loads the guest. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "client/engines/timer/records.h"
#include "client/engines/timer/silence.h"
#include "client/engines/timer/timer.h"
#include "client/guest/ticks.h"
#include "client/os/machine.h"
#include "client/os/seccomp.h"
#include "client/tasks/discovery.h"
#include "client/tasks/processes.h"
#include "client/tasks/scan.h"

#define FILTERS_EVERY_NS (100 * OS_MS)

enum {
    CALLERS_MAX = 64
};

struct timer {
    struct guest_invitation invitation;
    int listener;
    int callers[CALLERS_MAX]; /* connected, and about to send a ring */
    size_t caller_count;
    int64_t clock_offset_ns;
    uint64_t churn_until_ns;
    uint32_t warned;
};

int timer_invite(const struct sampler_settings *settings, struct guest_invitation *invitation,
                 char message[SAMPLER_MESSAGE_SIZE])
{
    const char *slash = strrchr(settings->socket_path, '/');
    int folder_length = slash ? (int)(slash + 1 - settings->socket_path) : 0;
    uint16_t cpus[OS_CPUS_MAX];

    *invitation = (struct guest_invitation){
        .period_ns = guest_ticks_period_ns(sampler_interval_ns(settings), os_tick_ns()),
        .ring_bytes = guest_ring_data_bytes(os_online_cpus(cpus)),
        .stack_bytes = sampler_stack_bytes(settings),
        .reads_scripts = !settings->no_scripts,
        .event_period_ns = timer_event_period_ns(settings),
        /* A number that no process has keeps the guest out of all of them. */
        .filters = guest_calls_are_safe() ? (uint64_t)os_seccomp_filters(0) : UINT32_MAX,
    };
    if (snprintf(invitation->path, sizeof invitation->path, "%.*s%s", folder_length,
                 settings->socket_path, settings->recording) < (int)sizeof invitation->path)
        return 0;
    snprintf(message, SAMPLER_MESSAGE_SIZE,
             "the timer engine has no room for its socket beside %s; set PROFD_SOCKET to a shorter "
             "path",
             settings->socket_path);
    return -ENAMETOOLONG;
}

static int open_engine(struct tasks *tasks, char message[SAMPLER_MESSAGE_SIZE])
{
    struct timer *timer = tasks->engine_data;
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    timer->listener = -1;
    int status = timer_invite(&tasks->settings, &timer->invitation, message);
    if (status < 0)
        return status;
    memcpy(address.sun_path, timer->invitation.path, sizeof address.sun_path);
    timer->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (timer->listener < 0 ||
        bind(timer->listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        chmod(address.sun_path, 0600) < 0 || listen(timer->listener, SOMAXCONN) < 0) {
        status = -errno;
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "cannot listen at %s: %s; set PROFD_SOCKET to a folder of yours", address.sun_path,
                 strerror(-status));
        return status;
    }
    timer->clock_offset_ns = os_clock_offset_ns(getpid(), 0);
    timer_records_plan(tasks);
    return discovery_begin(tasks, message);
}

static void close_engine(struct tasks *tasks)
{
    struct timer *timer = tasks->engine_data;

    if (timer->listener >= 0)
        unlink(timer->invitation.path);
    os_close(&timer->listener);
    while (timer->caller_count)
        close(timer->callers[--timer->caller_count]);
}

static bool map_ring(int memory, struct guest_reader *reader)
{
    int seals = fcntl(memory, F_GET_SEALS);
    struct stat about;

    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(memory, &about) < 0)
        return false;
    *reader = (struct guest_reader){.data_bytes = (uint64_t)about.st_size - guest_ring_size(0)};
    if (guest_ring_has_size(reader->data_bytes))
        reader->ring = os_map((size_t)about.st_size, memory);
    return reader->ring;
}

/* One that has ended already is known only by what it wrote. */
static struct process *add_process(struct tasks *tasks, pid_t pid, const struct guest_ring *ring,
                                   const char *name, int64_t clock_offset_ns)
{
    const struct guest_record *birth = (const void *)((const char *)ring + GUEST_RING_HEADER_BYTES);
    struct os_task_stat stat;
    bool is_there = os_task_stat(pid, pid, &stat) == 0;
    struct process_start start = {
        .pid = pid,
        .inner_pid = (pid_t)ring->pid,
        .parent_pid = is_there                  ? stat.parent
                      : (pid_t)ring->pid == pid ? (pid_t)ring->parent_pid
                                                : 0,
        .name = name,
        .time_ns = least(birth->time_ns + (uint64_t)clock_offset_ns, os_now_ns()),
        .event = WIRE_PROCESS_SEEN,
    };
    return processes_add(tasks, &start);
}

static void take_ring(struct tasks *tasks, pid_t pid, int memory)
{
    struct timer *timer = tasks->engine_data;
    struct process *process = processes_find(tasks, pid);
    char name[WIRE_THREAD_NAME_SIZE] = "";
    struct guest_reader reader;

    if (pid <= 0 || !map_ring(memory, &reader))
        return;
    int64_t offset_ns = timer->clock_offset_ns - os_clock_offset_ns(pid, timer->clock_offset_ns);
    memcpy(name, reader.ring->name, sizeof name - 1);
    if (!process && !(process = add_process(tasks, pid, reader.ring, name, offset_ns))) {
        os_unmap(reader.ring, guest_ring_size(reader.data_bytes));
        return;
    }
    struct timer_process *guest = process->engine_data;
    /* With no ring yet, it was being loaded. With one, that was another program's. */
    if (!guest->reader.ring)
        guest->missed_cpu_ns = 0;
    discovery_meet_program(
        tasks, process,
        &(struct discovery_program){.name = name,
                                    .stack_mark = reader.ring->stack_mark,
                                    .time_ns = reader.ring->introduced_ns + (uint64_t)offset_ns,
                                    .is_surely_new = guest->reader.ring});
    *guest = (struct timer_process){.reader = reader, .clock_offset_ns = offset_ns};
    mappings_scan(&process->mappings, processes_live_tid(tasks, process));
    timer_records_drain(tasks, process);
}

/* False if it has yet to send. */
static bool hear(struct tasks *tasks, int caller)
{
    char byte;
    int memory;

    if (os_socket_receive(caller, &byte, 1, &memory) == -EAGAIN)
        return false;
    if (memory >= 0)
        take_ring(tasks, os_socket_peer(caller).pid, memory);
    os_close(&memory);
    close(caller);
    return true;
}

/* Earlier callers come first, as the rings of one process must be taken in order. */
static void take_rings(struct tasks *tasks)
{
    struct timer *timer = tasks->engine_data;
    size_t kept = 0;

    for (size_t i = 0; i < timer->caller_count; i++)
        if (!hear(tasks, timer->callers[i]))
            timer->callers[kept++] = timer->callers[i];
    for (int taken = 0, caller; kept < CALLERS_MAX && taken < SOMAXCONN &&
                                (caller = os_socket_accept(timer->listener)) >= 0;
         taken++)
        if (!hear(tasks, caller))
            timer->callers[kept++] = caller;
    timer->caller_count = kept;
}

/* A filter that was installed past the wrappers might punish the guest's next system call. */
static void check_filters(const struct timer *timer, struct thread *thread, uint64_t now_ns)
{
    struct guest_ring *ring = ((struct timer_process *)thread->process->engine_data)->reader.ring;
    struct timer_thread *own = thread->engine_data;

    if (!ring || now_ns < most(own->check_due_ns, thread->start_ns + FILTERS_EVERY_NS / 10))
        return;
    own->check_due_ns = now_ns + FILTERS_EVERY_NS;
    if (os_seccomp_filters(thread->tid) > (int)timer->invitation.filters)
        __atomic_store_n(&ring->is_filtered, true, __ATOMIC_RELAXED);
}

static uint64_t collect(struct tasks *tasks, uint64_t now_ns, enum step_kind kind)
{
    struct timer *timer = tasks->engine_data;

    take_rings(tasks);
    discovery_follow_code(tasks, now_ns);
    for (struct process *process = tasks->processes; process; process = process->next) {
        const struct timer_process *guest = process->engine_data;
        timer_records_drain(tasks, process);
        timer->churn_until_ns = most(timer->churn_until_ns, guest->churn_until_ns);
    }
    discovery_follow_tasks(tasks, now_ns, kind);
    for (struct thread *thread = tasks->busy; thread; thread = thread->next_busy) {
        timer_silence_check(tasks, thread);
        check_filters(timer, thread, now_ns);
    }
    for (struct process *process = tasks->processes; process; process = process->next)
        timer_silence_judge(tasks, process, kind == STEP_LAST, &timer->warned);
    return now_ns < timer->churn_until_ns || timer->caller_count ? now_ns + OS_MS : UINT64_MAX;
}

/* While the steps come often anyway, a guest is spared the cost of waking us. */
static int descriptor(const struct tasks *tasks)
{
    const struct timer *timer = tasks->engine_data;
    return timer->caller_count || os_now_ns() < timer->churn_until_ns ? -1 : timer->listener;
}

static void forget_thread(struct tasks *tasks, struct thread *thread)
{
    timer_silence_check(tasks, thread);
}

static void forget_program(struct tasks *tasks, struct process *process)
{
    struct timer *timer = tasks->engine_data;
    struct timer_process *guest = process->engine_data;
    struct guest_ring *ring = guest->reader.ring;

    if (process->threads)
        timer_records_drain(tasks, process);
    else
        timer_records_drain_maps(tasks, process);
    timer_silence_judge(tasks, process, true, &timer->warned);
    if (ring)
        __atomic_store_n(&ring->is_closed, true, __ATOMIC_RELAXED);
    os_unmap(ring, guest_ring_size(guest->reader.data_bytes));
    *guest = (struct timer_process){0};
}

const struct engine timer_outside_engine = {
    .data_bytes = sizeof(struct timer),
    .open = open_engine,
    .close = close_engine,
    .collect = collect,
    .descriptor = descriptor,
    .forget_thread = forget_thread,
    .forget_program = forget_program,
};
