/* Keeps the tables up to date from /proc, for engines that bring no news of their own. */
#include "client/tasks/discovery.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/tasks/processes.h"
#include "client/tasks/scan.h"
#include "client/tasks/threads.h"

#define SCAN_EVERY_NS OS_SECOND
#define MAPS_EVERY_NS (250 * OS_MS)
#define CHILDREN_EVERY_NS (4 * OS_MS)
#define NAME_PERIOD_MAX_NS OS_SECOND

enum {
    MAPS_COST_SHARE = 50,        /* reading the mappings takes at most this part of the time */
    EARLY_MAPS_COST_SHARE = 10,  /* and this much more, while samples fall in new code */
    CODE_BLOCK_BYTES = 16 << 10, /* no library is smaller */
    /* The most that the addresses of a program's arguments and variables take up. */
    VECTORS_BYTES_MAX = 8 << 20,
};

int discovery_begin(struct tasks *tasks, char message[SAMPLER_MESSAGE_SIZE])
{
    if (tasks->target.before_exec)
        return 0;
    int status = scan_add_target(tasks, message);
    for (struct process *process = tasks->processes; process && status == 0;
         process = process->next)
        scan_threads(tasks, process);
    return status;
}

/*
 * The new program is dated from when the old one was last seen, so that nothing that it has begun
 * since is taken for the old one's.
 */
static void note_exec(struct tasks *tasks, struct process *process, const char *name)
{
    processes_exec(tasks, process, name, most(process->discovery.checked_ns, process->start_ns));
    process->discovery.mapped_pages = process->discovery.maps_allowed_ns = 0;
    process->discovery.program_ns = os_now_ns();
    process->discovery.exec_ns = process->discovery.checked_ns;
    for (struct thread *thread = process->threads; thread; thread = thread->next)
        thread->discovery.name_due_ns = 0;
}

static bool is_other_stack(uint64_t stack_mark, uint64_t stack_start)
{
    return stack_mark && stack_start > 1 && stack_mark - stack_start > VECTORS_BYTES_MAX;
}

void discovery_meet_program(struct tasks *tasks, struct process *process,
                            const struct discovery_program *program)
{
    __typeof__(&process->discovery) seen = &process->discovery;

    if (program->is_surely_new || is_other_stack(program->stack_mark, process->stack_start)) {
        /* Then what was last seen was not the program before this one, but one after it. */
        if (seen->checked_ns > program->time_ns)
            seen->checked_ns = seen->exec_ns;
        note_exec(tasks, process, program->name);
    }
    process->stack_start = 0;
    seen->stack_mark = program->stack_mark;
}

/* Each exec puts the stack somewhere else. */
static bool has_execed(const struct process *process, const struct os_task_stat *stat)
{
    return is_other_stack(process->discovery.stack_mark, stat->stack_start) ||
           (process->stack_start > 1 && (process->stack_start | 1) != (stat->stack_start | 1));
}

static bool check_program(struct tasks *tasks, struct process *process)
{
    uint64_t now_ns = os_now_ns();
    struct os_task_stat stat;

    if (os_task_stat(process->pid, processes_live_tid(tasks, process), &stat) < 0 ||
        !stat.stack_start)
        return false;
    if (has_execed(process, &stat))
        note_exec(tasks, process, stat.name);
    process->stack_start = stat.stack_start;
    process->discovery.stack_mark = 0;
    process->discovery.checked_ns = now_ns;
    return true;
}

static void check_mappings(struct tasks *tasks, struct process *process, uint64_t now_ns)
{
    __typeof__(&process->discovery) seen = &process->discovery;
    struct process_pages pages;

    if (!process->usage_due || now_ns < seen->maps_allowed_ns ||
        !processes_read_pages(tasks, process, &pages))
        return;
    if (pages.mapped == seen->mapped_pages && now_ns < seen->maps_due_ns)
        return;
    uint64_t cpu_before_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    /* The thread that is asked may just have ended. */
    bool is_read = check_program(tasks, process) &&
                   mappings_scan(&process->mappings, processes_live_tid(tasks, process));
    seen->mapped_pages = is_read ? pages.mapped : 0;
    uint64_t cost_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    uint64_t age_ns = excess(now_ns, most(process->start_ns, seen->program_ns));
    /* A young program is still loading, or about to exec: it may cost more. */
    seen->maps_allowed_ns =
        now_ns + least(least(cost_ns * MAPS_COST_SHARE, MAPS_EVERY_NS), age_ns / 2 + cost_ns);
    /* One change often brings another that leaves the size as it is: look again soon. */
    seen->maps_due_ns = now_ns < seen->maps_due_ns ? seen->maps_allowed_ns
                                                   : now_ns + least(age_ns / 2, MAPS_EVERY_NS);
}

void discovery_follow_code(struct tasks *tasks, uint64_t now_ns)
{
    for (struct process *process = tasks->processes; process; process = process->next)
        check_mappings(tasks, process, now_ns);
}

void discovery_expect_code(struct tasks *tasks, struct process *process, uint64_t pc)
{
    __typeof__(&process->discovery) seen = &process->discovery;
    uint32_t block = (uint32_t)(pc / CODE_BLOCK_BYTES);
    uint32_t *known = &seen->code_blocks[block % TASKS_CODE_BLOCKS];
    struct process_pages pages;
    struct os_task_stat stat;

    if (*known == block || tasks->step_ns < seen->early_maps_allowed_ns)
        return;
    *known = block;
    if (!processes_read_pages(tasks, process, &pages) || pages.mapped == seen->mapped_pages)
        return;
    uint64_t cpu_before_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    pid_t tid = processes_live_tid(tasks, process);
    /* After an exec, the sample is of code that has gone. */
    if (os_task_stat(process->pid, tid, &stat) == 0 && stat.stack_start &&
        !has_execed(process, &stat) && mappings_scan(&process->mappings, tid))
        seen->mapped_pages = pages.mapped;
    seen->early_maps_allowed_ns =
        tasks->step_ns +
        EARLY_MAPS_COST_SHARE * (os_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns);
}

static bool has_same_threads(struct tasks *tasks, struct process *process)
{
    struct stat folder;

    if (process->threads_fd < 0 && tasks->spare_fds) {
        process->threads_fd = os_open("/proc/%d/task", process->pid);
        tasks->spare_fds -= process->threads_fd >= 0;
    }
    /* The folder has a link for each thread, and two of its own. */
    return process->threads_fd >= 0 && fstat(process->threads_fd, &folder) == 0 &&
           folder.st_nlink == process->discovery.listed_threads + 2 &&
           process->end_ns == process->discovery.scanned_end_ns;
}

static void check_name(struct tasks *tasks, struct thread *thread, uint64_t now_ns)
{
    struct process *process = thread->process;
    char name[WIRE_THREAD_NAME_SIZE + 1];
    ssize_t length =
        os_read_file(name, sizeof name, "/proc/%d/task/%d/comm", process->pid, thread->tid);

    thread->discovery.name_due_ns =
        now_ns + least(excess(now_ns, thread->start_ns) / 2, NAME_PERIOD_MAX_NS);
    if (length <= 0)
        return;
    name[length - 1] = 0;
    if (strcmp(thread->name, name) == 0)
        return;
    threads_rename(tasks, thread, name, now_ns);
    if (thread->tid != process->pid || tasks->target.inside || check_program(tasks, process))
        return;
    /* Where the stack's place is hidden, a new name is all that shows of an exec. */
    memcpy(process->name, thread->name, sizeof process->name);
    processes_announce(tasks, process, WIRE_PROCESS_SEEN, now_ns);
}

static void check_thread(struct tasks *tasks, struct thread *thread, uint64_t now_ns, bool last)
{
    uint64_t cpu_ns = ledger_cpu_ns(thread->ledger);

    if (last || now_ns >= thread->discovery.name_due_ns)
        check_name(tasks, thread, now_ns);
    if (cpu_ns != thread->discovery.cpu_ns && (now_ns >= thread->discovery.children_due_ns ||
                                               ledger_activity(thread->ledger) == LEDGER_ASLEEP)) {
        thread->discovery.cpu_ns = cpu_ns;
        thread->discovery.children_due_ns = now_ns + CHILDREN_EVERY_NS;
        scan_children(tasks, thread->process->pid, thread->tid);
    }
}

void discovery_follow_tasks(struct tasks *tasks, uint64_t now_ns, enum step_kind kind)
{
    if (!processes_find(tasks, tasks->target.pid))
        scan_add_process(tasks, tasks->target.pid);
    if (tasks->target.adopts_orphans)
        scan_children(tasks, getpid(), getpid());
    for (struct process *process = tasks->processes; process; process = process->next) {
        if (now_ns >= process->discovery.scan_due_ns || !has_same_threads(tasks, process)) {
            scan_threads(tasks, process);
            process->discovery.scanned_end_ns = process->end_ns;
            process->discovery.scan_due_ns = now_ns + SCAN_EVERY_NS;
        }
        for (struct thread *thread = process->threads; thread; thread = thread->next)
            check_thread(tasks, thread, now_ns, kind == STEP_LAST);
    }
}
