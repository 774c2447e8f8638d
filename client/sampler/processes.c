/* The processes being sampled: finding them and their threads, and their memory and CPU use. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/sampler/perf.h"
#include "client/sampler/state.h"

enum {
    GENERATIONS_MAX = 32
};

struct process *processes_find(const struct sampler *sampler, pid_t pid)
{
    struct process *process = sampler->processes;
    while (process && process->pid != pid)
        process = process->next;
    return process;
}

struct process *processes_add(struct sampler *sampler, pid_t pid, pid_t parent_pid,
                              uint64_t time_ns)
{
    struct process *process = os_pool_take(&sampler->process_pool);
    if (!process)
        return NULL;
    process->pid = process->inner_pid = pid;
    process->parent_pid = parent_pid;
    process->start_ns = time_ns;
    process->statm_fd = process->tasks_fd = process->perf_map.fd = process->jitdump.fd = -1;
    pid_t inner_pid = sampler->target.inside ? 0 : (pid_t)os_task_status(pid, pid, "\nNSpid:", 10);
    if (inner_pid)
        process->inner_pid = inner_pid;
    process->next = sampler->processes;
    sampler->processes = process;
    return process;
}

void processes_announce(struct sampler *sampler, struct process *process,
                        enum wire_process_event event, uint64_t time_ns)
{
    struct wire_process record = {.time_ns = time_ns,
                                  .pid = (uint32_t)process->pid,
                                  .parent_pid = (uint32_t)process->parent_pid,
                                  .event = event};
    char command[COMMAND_SIZE];
    ssize_t length = os_read_file(command, sizeof command, "/proc/%d/cmdline", process->pid);

    while (length > 0 && !command[length - 1])
        length--;
    for (ssize_t at = 0; at < length; at++)
        if (!command[at])
            command[at] = ' ';
    memcpy(record.name, process->name, sizeof record.name);
    sampler_put_vital(sampler, WIRE_PROCESS, &record, sizeof record, command);
}

struct process *processes_discover(struct sampler *sampler, pid_t pid)
{
    struct os_task_stat stat;

    if (os_task_stat(pid, pid, &stat) < 0 || (stat.state == 'Z' && stat.threads < 2))
        return NULL;
    struct process *process = processes_add(sampler, pid, stat.parent, os_now_ns());
    if (!process)
        return NULL;
    memcpy(process->name, stat.name, sizeof process->name);
    processes_announce(sampler, process, WIRE_PROCESS_SEEN, process->start_ns);
    process->needs_mappings = true;
    return process;
}

struct scan {
    struct sampler *sampler;
    struct process *process;
    size_t found;
    int generation;
};

static void scan_process(struct scan *scan);

static void visit_child(void *context, char *number)
{
    struct scan *parent = context;
    struct scan scan = {.sampler = parent->sampler, .generation = parent->generation + 1};
    pid_t pid = (pid_t)strtol(number, NULL, 10);

    if (pid == getpid() || processes_find(scan.sampler, pid))
        return;
    scan.process = processes_discover(scan.sampler, pid);
    if (scan.process)
        scan_process(&scan);
    parent->found += scan.found;
}

static void scan_children(struct scan *scan, pid_t tid)
{
    if (scan->sampler->target.inside || scan->generation >= GENERATIONS_MAX)
        return;
    int fd = os_open("/proc/%d/task/%d/children", scan->process->pid, tid);
    if (fd >= 0)
        os_each_piece(fd, ' ', visit_child, scan);
    os_close(&fd);
}

void processes_scan_children(struct sampler *sampler, const struct thread *thread)
{
    scan_children(&(struct scan){.sampler = sampler, .process = thread->process}, thread->tid);
}

static void visit_thread(void *context, pid_t tid)
{
    struct scan *scan = context;
    struct sampler *sampler = scan->sampler;

    scan->process->listed_threads++;
    if (threads_find(sampler, tid) || tid == sampler->target.own_tids[0] ||
        tid == sampler->target.own_tids[1])
        return;
    /* Events first: whatever the thread does after we have looked at it is then on record. */
    if (sampler->perf && !sampler->started)
        perf_watch(sampler, tid);
    scan->found += threads_discover(sampler, scan->process, tid) != NULL;
    scan_children(scan, tid);
}

static void scan_process(struct scan *scan)
{
    struct process *process = scan->process;

    if (process->tasks_fd < 0)
        process->tasks_fd = os_open("/proc/%d/task", process->pid);
    process->listed_threads = 0;
    if (process->tasks_fd >= 0)
        os_each_number(process->tasks_fd, visit_thread, scan);
    if (scan->sampler->perf)
        os_close(&process->tasks_fd);
}

size_t processes_scan(struct sampler *sampler, struct process *process)
{
    struct scan scan = {.sampler = sampler, .process = process};
    scan_process(&scan);
    return scan.found;
}

void processes_free(struct sampler *sampler, struct process *process)
{
    struct process **link = &sampler->processes;
    while (*link != process)
        link = &(*link)->next;
    *link = process->next;
    while (process->threads)
        threads_free(sampler, process->threads);
    sampler->spare_fds += process->statm_fd >= 0;
    os_close(&process->statm_fd);
    os_close(&process->tasks_fd);
    jit_files_close(process);
    os_pool_give(&sampler->process_pool, process);
}

void processes_send_end(struct sampler *sampler, pid_t pid, uint64_t time_ns,
                        enum wire_ending ending, int code)
{
    struct wire_process_end end = {.time_ns = time_ns,
                                   .pid = (uint32_t)pid,
                                   .ending = (uint16_t)ending,
                                   .code = (uint16_t)code};
    sampler_put_vital(sampler, WIRE_PROCESS_END, &end, sizeof end, NULL);
}

void processes_reap(struct sampler *sampler)
{
    for (struct process *process = sampler->processes, *next; process; process = next) {
        next = process->next;
        if (process->threads || process->pid == sampler->target.pid)
            continue;
        uint64_t end_ns = most(process->end_ns, process->start_ns);
        jit_files_follow(sampler, process, end_ns, true);
        processes_send_end(sampler, process->pid, end_ns, WIRE_ENDING_UNKNOWN, 0);
        processes_free(sampler, process);
    }
}

pid_t processes_live_tid(const struct sampler *sampler, const struct process *process)
{
    if (sampler->target.inside)
        return sampler->target.own_tids[0];
    return threads_find(sampler, process->pid) || !process->threads ? process->pid
                                                                    : process->threads->tid;
}

uint32_t processes_trim_stack(struct process *process, uint64_t sp, uint32_t stack_bytes)
{
    enum {
        MARGIN = 64
    };
    struct os_task_stat stat;

    if (!process->stack_start) {
        os_task_stat(process->pid, process->pid, &stat);
        process->stack_start = stat.stack_start | 1;
    }
    /* Above the main thread's frames is as much again, which is dear to read from another CPU. */
    return sp < process->stack_start
               ? (uint32_t)least(stack_bytes, (process->stack_start - sp + MARGIN) / 8 * 8)
               : stack_bytes;
}

bool processes_read_pages(struct sampler *sampler, struct process *process,
                          struct process_pages *pages)
{
    char text[160], *at = text;

    if (!process->threads)
        return false;
    if (threads_read(sampler, process->threads, &process->statm_fd, "statm", text, sizeof text) <=
        0) {
        /* The descriptor was of a thread that has ended. */
        sampler->spare_fds += process->statm_fd >= 0;
        os_close(&process->statm_fd);
        return false;
    }
    pages->mapped = strtoull(at, &at, 10);
    pages->resident = strtoull(at, &at, 10);
    return pages->mapped;
}

void processes_send_usage(struct sampler *sampler, uint64_t now_ns)
{
    for (struct process *process = sampler->processes; process; process = process->next) {
        struct wire_usage usage = {.time_ns = now_ns, .pid = (uint32_t)process->pid};
        struct process_pages pages;
        clockid_t clock;

        if (!process->usage_due || !processes_read_pages(sampler, process, &pages) ||
            clock_getcpuclockid(process->pid, &clock) != 0)
            continue;
        process->usage_due--;
        usage.resident_bytes = pages.resident * (uint64_t)getpagesize();
        usage.cpu_ns = os_clock_ns(clock);
        if (sampler->target.inside)
            usage.cpu_ns = excess(usage.cpu_ns, os_clock_ns(CLOCK_THREAD_CPUTIME_ID));
        stream_put(&sampler->stream, STREAM_DROPPABLE, WIRE_USAGE, &usage, sizeof usage, NULL, 0);
    }
}
