/* Reads a thread's files in /proc, and its clocks. */
#include "client/tasks/thread_files.h"

ssize_t thread_files_read(struct tasks *tasks, const struct thread *thread, int *fd,
                          const char *file, char *text, size_t size)
{
    if (*fd >= 0)
        return os_read_text(*fd, text, size);
    int opened = os_open("/proc/%d/task/%d/%s", thread->process->pid, thread->tid, file);
    if (opened < 0)
        return opened;
    ssize_t length = os_read_text(opened, text, size);
    if (tasks->spare_fds) {
        tasks->spare_fds--;
        *fd = opened;
    } else {
        os_close(&opened);
    }
    return length;
}

void thread_files_close(struct tasks *tasks, int *fd)
{
    tasks->spare_fds += *fd >= 0;
    os_close(fd);
}

static bool read_coarse_clocks(const struct thread *thread, struct os_task_clocks *clocks)
{
    pid_t pid = thread->process->pid;
    struct os_task_stat stat;

    if (os_task_stat(pid, thread->tid, &stat) < 0)
        return false;
    clocks->cpu_ns = os_clock_ticks_ns(stat.user_ticks + stat.system_ticks);
    clocks->arrivals = os_task_status(pid, thread->tid, "\nvoluntary_ctxt_switches:", 10);
    return true;
}

bool thread_files_read_clocks(struct tasks *tasks, struct thread *thread, bool exact,
                              struct os_task_clocks *clocks)
{
    char text[96];

    *clocks = (struct os_task_clocks){0};
    if (!tasks->has_schedstat) {
        if (!read_coarse_clocks(thread, clocks))
            return false;
    } else if (thread_files_read(tasks, thread, &thread->schedstat_fd, "schedstat", text,
                                 sizeof text) > 0) {
        *clocks = os_parse_schedstat(text);
    } else {
        return false;
    }
    if (tasks->target.inside && (exact || !tasks->has_schedstat))
        clocks->cpu_ns = most(clocks->cpu_ns, os_clock_ns(os_thread_clock(thread->tid)));
    return true;
}
