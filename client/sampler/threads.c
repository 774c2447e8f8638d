/* The table of threads being sampled, and the reading of their files and clocks. */
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "client/sampler/state.h"

static struct thread **bucket_of(const struct sampler *sampler, pid_t tid)
{
    return (struct thread **)&sampler->buckets[(uint32_t)tid % THREAD_BUCKETS];
}

struct thread *threads_find(const struct sampler *sampler, pid_t tid)
{
    struct thread *thread = *bucket_of(sampler, tid);
    while (thread && thread->tid != tid)
        thread = thread->bucket_next;
    return thread;
}

/* Copies the next glob of a list, less the spaces around it, and returns the rest of the list. */
static const char *next_glob(const char *list, char *glob)
{
    size_t length = 0;

    for (list += strspn(list, " ,"); *list && *list != ','; list++) {
        if (*list == '\\' && list[1])
            glob[length++] = *list++;
        glob[length++] = *list;
    }
    while (length && glob[length - 1] == ' ')
        length--;
    glob[length] = 0;
    return list;
}

static bool is_skipped(const struct sampler *sampler, const char *name)
{
    char glob[SAMPLER_GLOBS_SIZE];

    if (strcmp(name, SAMPLER_THREAD_NAME) == 0 || strcmp(name, SAMPLER_KEEPER_NAME) == 0)
        return true;
    for (const char *list = sampler->settings.skip_globs; *list;) {
        list = next_glob(list, glob);
        /* People type the whole name, of which the kernel keeps 15 bytes. */
        bool cut = strlen(name) == WIRE_THREAD_NAME_SIZE - 1;
        if (*glob && (fnmatch(glob, name, 0) == 0 ||
                      (cut && strncmp(glob, name, WIRE_THREAD_NAME_SIZE - 1) == 0)))
            return true;
    }
    return false;
}

void threads_announce(struct sampler *sampler, const struct thread *thread, uint64_t time_ns)
{
    struct wire_thread record = {.time_ns = time_ns,
                                 .pid = (uint32_t)thread->process->pid,
                                 .tid = (uint32_t)thread->tid,
                                 .inner_tid = (uint32_t)thread->inner_tid,
                                 .flags = thread->skipped ? WIRE_THREAD_SKIPPED : 0};
    memcpy(record.name, thread->name, sizeof record.name);
    sampler_put_vital(sampler, WIRE_THREAD, &record, sizeof record, NULL);
}

void threads_mark_busy(struct sampler *sampler, struct thread *thread)
{
    thread->process->usage_due = 2;
    if (thread->busy_link)
        return;
    thread->next_busy = sampler->busy;
    thread->busy_link = &sampler->busy;
    if (thread->next_busy)
        thread->next_busy->busy_link = &thread->next_busy;
    sampler->busy = thread;
}

void threads_mark_quiet(struct thread *thread)
{
    if (!thread->busy_link)
        return;
    *thread->busy_link = thread->next_busy;
    if (thread->next_busy)
        thread->next_busy->busy_link = thread->busy_link;
    thread->busy_link = NULL;
}

static void set_name(struct thread *thread, const char *name)
{
    memset(thread->name, 0, sizeof thread->name);
    memcpy(thread->name, name, strnlen(name, sizeof thread->name - 1));
}

static struct thread *add(struct sampler *sampler, struct process *process, pid_t tid,
                          const char *name)
{
    if (tid == sampler->target.own_tids[0] || tid == sampler->target.own_tids[1])
        return NULL;
    struct thread *thread =
        sampler->thread_count < THREADS_MAX ? os_pool_take(&sampler->thread_pool) : NULL;
    if (!thread) {
        sampler->quality.records_lost++;
        return NULL;
    }
    thread->tid = thread->inner_tid = tid;
    thread->process = process;
    thread->schedstat_fd = thread->syscall_fd = thread->timer.id = -1;
    set_name(thread, name);
    if (process->inner_pid != process->pid)
        thread->inner_tid = (pid_t)os_task_status(process->pid, tid, "\nNSpid:", 10);
    thread->bucket_next = *bucket_of(sampler, tid);
    *bucket_of(sampler, tid) = thread;
    thread->next = process->threads;
    thread->link = &process->threads;
    if (thread->next)
        thread->next->link = &thread->next;
    process->threads = thread;
    process->thread_count++;
    sampler->thread_count++;
    threads_mark_busy(sampler, thread);
    return thread;
}

struct thread *threads_add(struct sampler *sampler, struct process *process, pid_t tid,
                           const char *name, uint64_t time_ns, enum ledger_activity activity)
{
    struct thread *thread = add(sampler, process, tid, name);
    if (!thread)
        return NULL;
    /* A new thread has its creator's name, which says nothing about it yet. */
    thread->name_is_skipped = is_skipped(sampler, thread->name);
    thread->start_ns = time_ns;
    ledger_begin(&thread->ledger, time_ns, activity);
    /* Only a newborn thread starts out waiting, and its clocks start at zero. */
    thread->ledger.has_base = thread->ledger.base_is_exact = activity == LEDGER_PREEMPTED;
    if (sampler->polls)
        poll_begin(sampler, thread);
    threads_announce(sampler, thread, thread->start_ns);
    return thread;
}

struct thread *threads_discover(struct sampler *sampler, struct process *process, pid_t tid)
{
    struct os_task_stat stat;

    if (os_task_stat(process->pid, tid, &stat) < 0 || stat.state == 'Z' || stat.state == 'X')
        return NULL;
    struct thread *thread = threads_add(sampler, process, tid, stat.name, os_now_ns(),
                                        stat.state == 'R' ? LEDGER_RUNNABLE : LEDGER_ASLEEP);
    if (thread && !sampler->started)
        threads_confirm_name(sampler, thread);
    return thread;
}

void threads_confirm_name(struct sampler *sampler, struct thread *thread)
{
    if (!thread->name_is_skipped || thread->skipped)
        return;
    thread->skipped = true;
    timer_forget(thread);
    threads_announce(sampler, thread, thread->start_ns);
}

void threads_rename(struct sampler *sampler, struct thread *thread, const char *name,
                    uint64_t time_ns)
{
    if (strncmp(thread->name, name, sizeof thread->name - 1) == 0)
        return;
    set_name(thread, name);
    thread->name_is_skipped = is_skipped(sampler, thread->name);
    threads_announce(sampler, thread, time_ns);
    threads_confirm_name(sampler, thread);
}

void threads_leave(struct sampler *sampler, struct thread *thread, uint64_t time_ns)
{
    threads_confirm_name(sampler, thread);
    if (!thread->skipped)
        ledger_end(sampler, thread, time_ns);
    threads_free(sampler, thread);
}

void threads_end(struct sampler *sampler, struct thread *thread, uint64_t time_ns)
{
    struct wire_thread_end end = {.time_ns = most(time_ns, thread->ledger.cursor_ns),
                                  .tid = (uint32_t)thread->tid};
    thread->process->end_ns = most(thread->process->end_ns, end.time_ns);
    threads_leave(sampler, thread, end.time_ns);
    sampler_put_vital(sampler, WIRE_THREAD_END, &end, sizeof end, NULL);
}

void threads_free(struct sampler *sampler, struct thread *thread)
{
    struct thread **link = bucket_of(sampler, thread->tid);
    while (*link != thread)
        link = &(*link)->bucket_next;
    *link = thread->bucket_next;
    *thread->link = thread->next;
    if (thread->next)
        thread->next->link = thread->link;
    threads_mark_quiet(thread);
    timer_forget(thread);
    sampler->spare_fds += (thread->schedstat_fd >= 0) + (thread->syscall_fd >= 0);
    os_close(&thread->schedstat_fd);
    os_close(&thread->syscall_fd);
    thread->process->thread_count--;
    sampler->thread_count--;
    os_pool_give(&sampler->thread_pool, thread);
}

ssize_t threads_read(struct sampler *sampler, const struct thread *thread, int *fd,
                     const char *file, char *text, size_t size)
{
    if (*fd >= 0)
        return os_read_text(*fd, text, size);
    int opened = os_open("/proc/%d/task/%d/%s", thread->process->pid, thread->tid, file);
    if (opened < 0)
        return opened;
    ssize_t length = os_read_text(opened, text, size);
    if (sampler->spare_fds) {
        sampler->spare_fds--;
        *fd = opened;
    } else {
        os_close(&opened);
    }
    return length;
}

/* What pthread_getcpuclockid gives, for a thread of which we have only the tid. */
clockid_t threads_cpu_clock(pid_t tid)
{
    return (clockid_t)(~(uint32_t)tid << 3 | 6);
}

bool threads_read_clocks(struct sampler *sampler, struct thread *thread, bool exact,
                         struct thread_clocks *clocks)
{
    char text[96], *at = text;

    *clocks = (struct thread_clocks){0};
    ssize_t length =
        threads_read(sampler, thread, &thread->schedstat_fd, "schedstat", text, sizeof text);
    if (length > 0) {
        clocks->cpu_ns = strtoull(at, &at, 10);
        clocks->wait_ns = strtoull(at, &at, 10);
        clocks->arrivals = strtoull(at, &at, 10);
    }
    if (sampler->target.inside && (exact || !clocks->cpu_ns))
        clocks->cpu_ns = most(clocks->cpu_ns, os_clock_ns(threads_cpu_clock(thread->tid)));
    return length > 0 || clocks->cpu_ns;
}
