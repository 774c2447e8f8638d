/* The table of processes being sampled. */
#include "client/tasks/processes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/scripts/reader.h"
#include "client/tasks/thread_files.h"
#include "client/tasks/threads.h"

/* Many of a script's commands end within this, and each look at one in /proc would slow it. */
#define BRIEF_LIFE_NS (2 * OS_MS)
#define COMMAND_PERIOD_MIN_NS (20 * OS_MS)
#define COMMAND_PERIOD_MAX_NS OS_SECOND

enum {
    COMMAND_SIZE = 512,
    COMMAND_TRIES = 50,
};

struct process *processes_find(const struct tasks *tasks, pid_t pid)
{
    struct process *process = tasks->processes;
    while (process && process->pid != pid)
        process = process->next;
    return process;
}

static void set_name(struct process *process, const char *name)
{
    memset(process->name, 0, sizeof process->name);
    memcpy(process->name, name, strnlen(name, sizeof process->name - 1));
}

/* A fork leaves the stack where it was. It matters for the names of generated code alone. */
static bool has_parents_code(const struct process *parent, const struct process_start *start)
{
    struct os_task_stat own, parents;

    return start->event == WIRE_PROCESS_SEEN && parent && parent->mappings.jit.has_generated_code &&
           os_task_stat(start->pid, start->pid, &own) == 0 &&
           os_task_stat(parent->pid, parent->pid, &parents) == 0 && own.stack_start > 1 &&
           own.stack_start == parents.stack_start;
}

struct process *processes_add(struct tasks *tasks, const struct process_start *start)
{
    struct process *process = os_pool_take(&tasks->process_pool);
    struct process *parent = processes_find(tasks, start->parent_pid);
    pid_t pid = start->pid, inner_pid = start->inner_pid;

    if (!process)
        return NULL;
    process->is_inner_pid_presumed = !inner_pid && start->event == WIRE_PROCESS_FORKED && parent &&
                                     parent->has_child_in_our_namespace;
    if (!inner_pid && !tasks->target.inside && !process->is_inner_pid_presumed) {
        inner_pid = (pid_t)os_task_status(pid, pid, "\nNSpid:", 10);
        if (parent)
            parent->has_child_in_our_namespace = inner_pid == pid;
    }
    process->pid = pid;
    process->inner_pid = inner_pid ? inner_pid : pid;
    process->parent_pid = start->parent_pid;
    process->start_ns = start->time_ns;
    process->statm_fd = process->threads_fd = -1;
    process->pidfd =
        tasks->spare_fds && !tasks->target.inside ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    tasks->spare_fds -= process->pidfd >= 0;
    process->engine_data = process + 1;
    process->mappings.files = &tasks->files;
    jit_files_begin(&process->mappings.jit, pid, process->inner_pid, start->time_ns);
    set_name(process, start->name);
    process->next = tasks->processes;
    tasks->processes = process;
    processes_announce(tasks, process,
                       has_parents_code(parent, start) ? WIRE_PROCESS_FORKED : start->event,
                       start->time_ns);
    return process;
}

void processes_settle_inner_pid(struct tasks *tasks, struct process *process)
{
    pid_t pid = process->pid;

    if (!process->is_inner_pid_presumed)
        return;
    process->is_inner_pid_presumed = false;
    process->inner_pid = (pid_t)os_task_status(pid, pid, "\nNSpid:", 10) ?: pid;
    process->mappings.jit.inner_pid = process->inner_pid;
    /* It has made no other yet. */
    if (process->threads && process->inner_pid != pid) {
        process->threads->inner_tid = process->inner_pid;
        threads_announce(tasks, process->threads, process->start_ns);
    }
}

/* As one line. Returns a hash of it. */
static uint64_t read_command(pid_t pid, char command[COMMAND_SIZE])
{
    ssize_t length = os_read_file(command, COMMAND_SIZE, "/proc/%d/cmdline", pid);
    uint64_t hash = 0;

    while (length > 0 && (!command[length - 1] || command[length - 1] == ' '))
        command[--length] = 0;
    for (ssize_t at = 0; at < length; at++) {
        if (!command[at])
            command[at] = ' ';
        hash = hash * 131 + (uint8_t)command[at];
    }
    return hash;
}

static void announce(struct tasks *tasks, const struct process *process,
                     enum wire_process_event event, uint64_t time_ns, const char *command)
{
    struct wire_process record = {.time_ns = time_ns,
                                  .pid = (uint32_t)process->pid,
                                  .parent_pid = (uint32_t)process->parent_pid,
                                  .event = event};

    memcpy(record.name, process->name, sizeof record.name);
    stream_put_vital(&tasks->stream, WIRE_PROCESS, &record, sizeof record, command);
}

void processes_announce(struct tasks *tasks, struct process *process, enum wire_process_event event,
                        uint64_t time_ns)
{
    char command[COMMAND_SIZE] = "";

    /* A fork has its parent's, which the daemon knows. */
    if (event == WIRE_PROCESS_FORKED) {
        announce(tasks, process, event, time_ns, command);
        return;
    }
    process->command.hash = read_command(process->pid, command);
    if (*command || event != WIRE_PROCESS_SEEN)
        process->command.tries = *command ? 0 : COMMAND_TRIES;
    announce(tasks, process, event, time_ns, command);
}

/* It is empty until an exec is complete, and servers write what they are doing over it. */
static void follow_command(struct tasks *tasks, struct process *process, uint64_t now_ns, bool last)
{
    char command[COMMAND_SIZE];

    process->command.is_stale |= process->usage_due > 0;
    if (process->command.tries)
        process->command.tries--;
    else if (!process->command.is_stale || (now_ns < process->command.due_ns && !last))
        return;
    process->command.is_stale = false;
    process->command.due_ns =
        now_ns + least(most(excess(now_ns, process->start_ns), COMMAND_PERIOD_MIN_NS),
                       COMMAND_PERIOD_MAX_NS);
    uint64_t hash = read_command(process->pid, command);
    if (*command)
        process->command.tries = 0;
    if (!*command || hash == process->command.hash)
        return;
    process->command.hash = hash;
    announce(tasks, process, WIRE_PROCESS_SEEN, now_ns, command);
}

static void follow_jit_files(struct tasks *tasks, struct process *process, uint64_t time_ns,
                             bool last)
{
    jit_files_follow(&process->mappings.jit, &tasks->stream,
                     process->threads ? processes_live_tid(tasks, process) : 0, time_ns, last);
}

static void forget_program(struct tasks *tasks, struct process *process)
{
    if (tasks->engine->forget_program)
        tasks->engine->forget_program(tasks, process);
    scripts_forget_program(process);
    jit_files_close(&process->mappings.jit);
}

void processes_exec(struct tasks *tasks, struct process *process, const char *name,
                    uint64_t time_ns)
{
    follow_jit_files(tasks, process, time_ns, false);
    forget_program(tasks, process);
    mappings_forget(&process->mappings);
    process->stack_start = 0;
    process->hides_registers = process->has_child_in_our_namespace = false;
    set_name(process, name);
    /* The old program's last records may have shown that it was there for longer. */
    processes_announce(tasks, process, WIRE_PROCESS_EXECED,
                       most(time_ns, process->discovery.checked_ns));
}

void processes_free(struct tasks *tasks, struct process *process)
{
    /* Not at an exec, which may be noticed after the new program has begun its map. */
    if (tasks->settings.removes_perf_maps)
        jit_files_remove(&process->mappings.jit);
    forget_program(tasks, process);
    while (process->threads)
        threads_free(tasks, process->threads);
    struct process **link = &tasks->processes;
    while (*link != process)
        link = &(*link)->next;
    *link = process->next;
    thread_files_close(tasks, &process->statm_fd);
    thread_files_close(tasks, &process->threads_fd);
    thread_files_close(tasks, &process->pidfd);
    os_pool_give(&tasks->process_pool, process);
}

void processes_send_end(struct tasks *tasks, pid_t pid, uint64_t time_ns, enum wire_ending ending,
                        int code)
{
    struct wire_process_end end = {.time_ns = time_ns,
                                   .pid = (uint32_t)pid,
                                   .ending = (uint16_t)ending,
                                   .code = (uint16_t)code};
    stream_put_vital(&tasks->stream, WIRE_PROCESS_END, &end, sizeof end, NULL);
}

void processes_reap(struct tasks *tasks, uint64_t now_ns)
{
    for (struct process *process = tasks->processes, *next; process; process = next) {
        next = process->next;
        if (process->threads || process->pid == tasks->target.pid)
            continue;
        struct process *parent = processes_find(tasks, process->parent_pid);
        uint64_t end_ns = most(process->end_ns, process->start_ns);
        pid_t pid = process->pid;
        if (parent)
            parent->child_ended_ns = now_ns;
        tasks_count_exit(tasks, now_ns);
        follow_jit_files(tasks, process, end_ns, true);
        int status = process->pidfd >= 0 ? os_exit_status(pid, process->pidfd) : -1;
        processes_free(tasks, process);
        if (status < 0)
            processes_send_end(tasks, pid, end_ns, WIRE_ENDING_UNKNOWN, 0);
        else if (WIFSIGNALED(status))
            processes_send_end(tasks, pid, end_ns, WIRE_ENDING_SIGNALED, WTERMSIG(status));
        else
            processes_send_end(tasks, pid, end_ns, WIRE_ENDING_EXITED, WEXITSTATUS(status));
    }
}

pid_t processes_live_tid(const struct tasks *tasks, const struct process *process)
{
    if (tasks->target.inside)
        return tasks->target.own_tids[0];
    return threads_find(tasks, process->pid) || !process->threads ? process->pid
                                                                  : process->threads->tid;
}

void processes_send_code(struct tasks *tasks, uint64_t time_ns, bool last)
{
    for (struct process *process = tasks->processes; process; process = process->next) {
        bool has_lasted = last || time_ns >= process->start_ns + BRIEF_LIFE_NS;
        if (has_lasted)
            processes_settle_inner_pid(tasks, process);
        if (has_lasted || process->command.tries)
            follow_command(tasks, process, time_ns, last);
        if (process->mappings.needs_scan)
            mappings_scan(&process->mappings, processes_live_tid(tasks, process));
        if (process->usage_due || last)
            follow_jit_files(tasks, process, time_ns, last);
    }
}

uint32_t processes_trim_stack(struct process *process, uint64_t sp, uint32_t stack_bytes)
{
    enum {
        MARGIN = 64,
        STACKS_TO_PAY = 4, /* for learning where the stack starts */
    };
    struct os_task_stat stat;

    if (!process->stack_start && process->untrimmed_stacks < STACKS_TO_PAY) {
        process->untrimmed_stacks++;
        return stack_bytes;
    }
    if (!process->stack_start) {
        os_task_stat(process->pid, process->pid, &stat);
        process->stack_start = stat.stack_start | 1;
    }
    /* Above the main thread's frames is as much again, which is dear to read from another CPU. */
    return sp < process->stack_start
               ? (uint32_t)least(stack_bytes, (process->stack_start - sp + MARGIN) / 8 * 8)
               : stack_bytes;
}

bool processes_read_pages(struct tasks *tasks, struct process *process, struct process_pages *pages)
{
    char text[160], *at = text;

    if (!process->threads)
        return false;
    if (thread_files_read(tasks, process->threads, &process->statm_fd, "statm", text,
                          sizeof text) <= 0)
        text[0] = '\0';
    pages->mapped = strtoull(at, &at, 10);
    pages->resident = strtoull(at, &at, 10);
    /* The descriptor was of a thread that has ended. */
    if (!pages->mapped)
        thread_files_close(tasks, &process->statm_fd);
    return pages->mapped;
}

void processes_send_usage(struct tasks *tasks, uint64_t now_ns)
{
    for (struct process *process = tasks->processes; process; process = process->next) {
        struct wire_usage usage = {.time_ns = now_ns, .pid = (uint32_t)process->pid};
        struct process_pages pages;
        clockid_t clock;

        if (!process->usage_due || !processes_read_pages(tasks, process, &pages) ||
            clock_getcpuclockid(process->pid, &clock) != 0)
            continue;
        process->usage_due--;
        usage.resident_bytes = pages.resident * (uint64_t)getpagesize();
        usage.cpu_ns = os_clock_ns(clock);
        if (tasks->target.inside)
            usage.cpu_ns = excess(usage.cpu_ns, os_clock_ns(CLOCK_THREAD_CPUTIME_ID));
        stream_put(&tasks->stream, STREAM_DROPPABLE, WIRE_USAGE, &usage, sizeof usage, NULL, 0);
    }
}
