/* The table of threads being sampled. */
#include "client/tasks/threads.h"

#include <fnmatch.h>
#include <string.h>

#include "client/scripts/reader.h"
#include "client/tasks/thread_files.h"
#include "client/waits/waits.h"

static struct thread **bucket_of(const struct tasks *tasks, pid_t tid)
{
    return (struct thread **)&tasks->buckets[(uint32_t)tid % TASKS_BUCKETS];
}

struct thread *threads_find(const struct tasks *tasks, pid_t tid)
{
    struct thread *thread = *bucket_of(tasks, tid);
    while (thread && thread->tid != tid)
        thread = thread->bucket_next;
    return thread;
}

struct thread *threads_find_inner(const struct tasks *tasks, const struct process *process,
                                  pid_t inner_tid)
{
    struct thread *thread =
        process->inner_pid == process->pid ? threads_find(tasks, inner_tid) : process->threads;

    while (thread && thread->inner_tid != inner_tid)
        thread = thread->next;
    return thread && thread->process == process ? thread : NULL;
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

static bool is_skipped(const struct tasks *tasks, const char *name)
{
    char glob[SAMPLER_GLOBS_SIZE];

    if (strcmp(name, SAMPLER_THREAD_NAME) == 0 || strcmp(name, SAMPLER_KEEPER_NAME) == 0)
        return true;
    for (const char *list = tasks->settings.skip_globs; *list;) {
        list = next_glob(list, glob);
        /* People type the whole name, of which the kernel keeps 15 bytes. */
        bool cut = strlen(name) == WIRE_THREAD_NAME_SIZE - 1;
        if (*glob && (fnmatch(glob, name, 0) == 0 ||
                      (cut && strncmp(glob, name, WIRE_THREAD_NAME_SIZE - 1) == 0)))
            return true;
    }
    return false;
}

void threads_announce(struct tasks *tasks, const struct thread *thread, uint64_t time_ns)
{
    struct wire_thread record = {.time_ns = time_ns,
                                 .pid = (uint32_t)thread->process->pid,
                                 .tid = (uint32_t)thread->tid,
                                 .inner_tid = (uint32_t)thread->inner_tid,
                                 .flags = thread->skipped ? WIRE_THREAD_SKIPPED : 0};
    memcpy(record.name, thread->name, sizeof record.name);
    stream_put_vital(&tasks->stream, WIRE_THREAD, &record, sizeof record, NULL);
}

void threads_mark_busy(struct tasks *tasks, struct thread *thread)
{
    thread->process->usage_due = 2;
    if (thread->busy_link)
        return;
    thread->next_busy = tasks->busy;
    thread->busy_link = &tasks->busy;
    if (thread->next_busy)
        thread->next_busy->busy_link = &thread->next_busy;
    tasks->busy = thread;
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

static struct thread *allocate(struct tasks *tasks, struct process *process, pid_t tid)
{
    struct thread *thread =
        tasks->thread_count < TASKS_THREADS_MAX ? os_pool_take(&tasks->thread_pool) : NULL;
    if (!thread) {
        tasks->stream.quality.records_lost++;
        return NULL;
    }
    thread->tid = tid;
    thread->process = process;
    thread->schedstat_fd = thread->syscall_fd = -1;
    thread->ledger = (struct ledger *)(thread + 1);
    thread->engine_data = (char *)thread->ledger + ledger_size(&tasks->plan.rules);
    thread->states_data = (char *)thread->engine_data + tasks->plan.thread_bytes;

    thread->bucket_next = *bucket_of(tasks, tid);
    *bucket_of(tasks, tid) = thread;
    thread->next = process->threads;
    thread->link = &process->threads;
    if (thread->next)
        thread->next->link = &thread->next;
    process->threads = thread;
    process->thread_count++;
    tasks->thread_count++;
    return thread;
}

static void begin_accounts(struct tasks *tasks, struct thread *thread, uint64_t time_ns,
                           enum ledger_activity activity, bool is_newborn)
{
    thread->start_ns = time_ns;
    ledger_begin(thread->ledger, &tasks->ledgers, thread->tid, time_ns, activity, is_newborn);
    tasks->plan.states->begin(tasks, thread, is_newborn);
    threads_mark_busy(tasks, thread);
}

struct thread *threads_add(struct tasks *tasks, struct process *process,
                           const struct thread_start *start)
{
    pid_t tid = start->tid;
    struct thread *thread = tasks_is_own(tasks, tid) ? NULL : allocate(tasks, process, tid);

    if (!thread)
        return NULL;
    thread->inner_tid = start->inner_tid ? start->inner_tid
                        : process->inner_pid == process->pid
                            ? tid
                            : (pid_t)os_task_status(process->pid, tid, "\nNSpid:", 10);
    set_name(thread, start->name);
    /* A new thread has its creator's name, which says nothing about it yet. */
    thread->name_is_skipped = is_skipped(tasks, thread->name);
    begin_accounts(tasks, thread, start->time_ns, start->activity, start->is_newborn);
    threads_announce(tasks, thread, start->time_ns);
    return thread;
}

void threads_restart(struct tasks *tasks, struct thread *thread, uint64_t time_ns)
{
    begin_accounts(tasks, thread, time_ns, ledger_activity(thread->ledger), false);
}

void threads_change_states(struct tasks *tasks, const struct state_source *states)
{
    if (states == tasks->plan.states)
        return;
    tasks->plan.states->tend(tasks, tasks->step_ns = os_now_ns(), STEP_LAST);
    tasks->plan.states = states;
    for (struct process *process = tasks->processes; process; process = process->next) {
        for (struct thread *thread = process->threads; thread; thread = thread->next) {
            ledger_forget_clocks(thread->ledger);
            states->begin(tasks, thread, false);
            threads_mark_busy(tasks, thread);
        }
    }
}

void threads_confirm_name(struct tasks *tasks, struct thread *thread)
{
    if (!thread->name_is_skipped || thread->skipped)
        return;
    thread->skipped = true;
    threads_announce(tasks, thread, thread->start_ns);
}

void threads_rename(struct tasks *tasks, struct thread *thread, const char *name, uint64_t time_ns)
{
    if (strncmp(thread->name, name, sizeof thread->name - 1) == 0)
        return;
    set_name(thread, name);
    thread->name_is_skipped = is_skipped(tasks, thread->name);
    threads_announce(tasks, thread, time_ns);
    threads_confirm_name(tasks, thread);
}

void threads_sample(struct tasks *tasks, struct thread *thread, uint32_t timer,
                    struct wire_stack *sample, const uint8_t *stack,
                    const struct stream_stack_extras *extras)
{
    if (thread->skipped)
        return;
    tasks->plan.states->was_sampled(thread, sample->time_ns, timer);
    threads_mark_busy(tasks, thread);
    ledger_sample(thread->ledger, sample, stack, extras);
}

bool threads_is_lost(const struct tasks *tasks, struct thread *thread, uint64_t now_ns)
{
    if (!thread->gone_ns)
        thread->gone_ns = now_ns;
    /* Even an engine that promises nothing gets one more step. */
    return now_ns > thread->gone_ns + tasks->plan.exit_news_ns &&
           (!tasks->plan.exit_news_ns || tasks->has_lost);
}

void threads_leave(struct tasks *tasks, struct thread *thread, uint64_t time_ns)
{
    threads_confirm_name(tasks, thread);
    if (!thread->skipped)
        ledger_end(thread->ledger, time_ns);
    threads_free(tasks, thread);
}

void threads_end(struct tasks *tasks, struct thread *thread, uint64_t time_ns)
{
    struct wire_thread_end end = {.time_ns = most(time_ns, ledger_cursor_ns(thread->ledger)),
                                  .tid = (uint32_t)thread->tid};
    thread->process->end_ns = most(thread->process->end_ns, end.time_ns);
    threads_leave(tasks, thread, end.time_ns);
    stream_put_vital(&tasks->stream, WIRE_THREAD_END, &end, sizeof end, NULL);
}

void threads_free(struct tasks *tasks, struct thread *thread)
{
    if (tasks->engine->forget_thread)
        tasks->engine->forget_thread(tasks, thread);
    scripts_forget_thread(thread);
    struct thread **link = bucket_of(tasks, thread->tid);
    while (*link != thread)
        link = &(*link)->bucket_next;
    *link = thread->bucket_next;
    *thread->link = thread->next;
    if (thread->next)
        thread->next->link = thread->link;
    threads_mark_quiet(thread);
    waits_forget(tasks, thread);
    thread_files_close(tasks, &thread->schedstat_fd);
    thread_files_close(tasks, &thread->syscall_fd);
    thread->process->thread_count--;
    tasks->thread_count--;
    os_pool_give(&tasks->thread_pool, thread);
}
