/* Adds the processes and threads that /proc lists and the tables lack. */
#include "client/tasks/scan.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/tasks/processes.h"
#include "client/tasks/threads.h"

/* A task that has been busy for longer was not just born, but overlooked. */
#define NEWBORN_NS OS_SECOND

enum {
    GENERATIONS_MAX = 32
};

/* When a task that turns up during the recording was born, at the latest. 0 for any other. */
static uint64_t birth_ns(const struct tasks *tasks, pid_t pid, pid_t tid)
{
    char text[96];

    /* Where news of births comes by itself, the time of one that it missed is counted lost. */
    if (!tasks->started || tasks->plan.exit_news_ns)
        return 0;
    os_read_file(text, sizeof text, "/proc/%d/task/%d/schedstat", pid, tid);
    struct os_task_clocks clocks = os_parse_schedstat(text);
    uint64_t age_ns = clocks.cpu_ns + clocks.wait_ns;
    return tasks->has_schedstat && age_ns < NEWBORN_NS ? os_now_ns() - age_ns : 0;
}

struct process *scan_add_process(struct tasks *tasks, pid_t pid)
{
    struct os_task_stat stat;

    if (os_task_stat(pid, pid, &stat) < 0 || (os_task_has_ended(&stat) && stat.threads < 2))
        return NULL;
    uint64_t born_ns = birth_ns(tasks, pid, pid);
    struct process *process =
        processes_add(tasks, &(struct process_start){.pid = pid,
                                                     .parent_pid = stat.parent,
                                                     .name = stat.name,
                                                     .time_ns = born_ns ? born_ns : os_now_ns(),
                                                     .event = WIRE_PROCESS_SEEN});
    if (process) {
        process->mappings.needs_scan = true;
        process->stack_start = stat.stack_start;
    }
    return process;
}

/* One below another target is found through that, so that parents come before their children. */
static bool add_if_topmost(struct tasks *tasks, pid_t pid)
{
    struct os_task_stat stat = {.parent = pid};

    for (int generation = 0; tasks->target.others && generation < GENERATIONS_MAX &&
                             os_task_stat(stat.parent, stat.parent, &stat) == 0;
         generation++)
        if (sampler_target_names(&tasks->target, stat.parent))
            return true;
    return processes_find(tasks, pid) || scan_add_process(tasks, pid);
}

int scan_add_target(struct tasks *tasks, char message[SAMPLER_MESSAGE_SIZE])
{
    bool is_there = add_if_topmost(tasks, tasks->target.pid);

    for (const pid_t *other = tasks->target.others; other && *other; other++)
        add_if_topmost(tasks, *other);
    if (is_there)
        return 0;
    snprintf(message, SAMPLER_MESSAGE_SIZE, "process %d has ended, or /proc does not show it",
             tasks->target.pid);
    return -ESRCH;
}

struct thread *scan_add_thread(struct tasks *tasks, struct process *process, pid_t tid)
{
    struct os_task_stat stat;

    if (os_task_stat(process->pid, tid, &stat) < 0 || os_task_has_ended(&stat))
        return NULL;
    uint64_t born_ns = birth_ns(tasks, process->pid, tid);
    struct thread_start start = {.tid = tid,
                                 .name = stat.name,
                                 .time_ns =
                                     born_ns ? most(born_ns, process->start_ns) : os_now_ns(),
                                 .activity = born_ns             ? LEDGER_PREEMPTED
                                             : stat.state == 'R' ? LEDGER_RUNNABLE
                                                                 : LEDGER_ASLEEP,
                                 .is_newborn = born_ns};
    struct thread *thread = threads_add(tasks, process, &start);
    if (thread && !tasks->started)
        threads_confirm_name(tasks, thread);
    return thread;
}

struct scan {
    struct tasks *tasks;
    struct process *process;
    size_t found;
    int generation;
};

static void visit_threads(struct scan *scan);

static void visit_child(void *context, char *number)
{
    struct scan *parent = context;
    struct scan scan = {.tasks = parent->tasks, .generation = parent->generation + 1};
    pid_t pid = (pid_t)strtol(number, NULL, 10);

    if (pid == getpid() || tasks_is_own(scan.tasks, pid) || processes_find(scan.tasks, pid))
        return;
    scan.process = scan_add_process(scan.tasks, pid);
    if (scan.process)
        visit_threads(&scan);
    parent->found += scan.found;
}

static void visit_children(struct scan *scan, pid_t pid, pid_t tid)
{
    if (scan->tasks->target.inside || scan->generation >= GENERATIONS_MAX)
        return;
    int fd = os_open("/proc/%d/task/%d/children", pid, tid);
    if (fd >= 0)
        os_each_piece(fd, ' ', visit_child, scan);
    os_close(&fd);
}

static void visit_thread(void *context, pid_t tid)
{
    struct scan *scan = context;
    struct tasks *tasks = scan->tasks;

    scan->process->discovery.listed_threads++;
    if (threads_find(tasks, tid) || tasks_is_own(tasks, tid))
        return;
    if (tasks->engine->before_thread)
        tasks->engine->before_thread(tasks, tid);
    scan->found += scan_add_thread(tasks, scan->process, tid) != NULL;
    visit_children(scan, scan->process->pid, tid);
}

static void visit_threads(struct scan *scan)
{
    int fd = os_open("/proc/%d/task", scan->process->pid);

    scan->process->discovery.listed_threads = 0;
    if (fd >= 0)
        os_each_number(fd, visit_thread, scan);
    os_close(&fd);
}

size_t scan_threads(struct tasks *tasks, struct process *process)
{
    struct scan scan = {.tasks = tasks, .process = process};
    visit_threads(&scan);
    return scan.found;
}

void scan_children(struct tasks *tasks, pid_t pid, pid_t tid)
{
    visit_children(&(struct scan){.tasks = tasks}, pid, tid);
}
