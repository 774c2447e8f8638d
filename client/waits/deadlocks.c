/* Finds a cycle of threads that each wait for the next, and proves that none of them can move. */
#include "client/waits/deadlocks.h"

#include <string.h>

#include "client/tasks/processes.h"
#include "client/tasks/sleepers.h"
#include "client/tasks/thread_files.h"
#include "client/tasks/threads.h"

enum {
    PROOFS_MAX = 3 /* that may fail for one wait on one peer */
};

/* The one thread that can end the wait, or NULL. In a process with several, any might. */
static struct thread *awaited_by(const struct tasks *tasks, const struct thread *thread)
{
    const struct wait_finding *found = &thread->wait.found;

    if (!found->needs_peer || found->task_state || !deadlocks_sleeps_on(thread))
        return NULL;
    if (found->peer_tid)
        return threads_find(tasks, found->peer_tid);
    const struct process *process = processes_find(tasks, found->peer_pid);
    return process && process->thread_count == 1 ? process->threads : NULL;
}

static bool trace_cycle(const struct tasks *tasks, struct thread *first, struct deadlock *deadlock)
{
    struct thread *thread = first;

    deadlock->count = 0;
    do {
        deadlock->threads[deadlock->count++] = thread;
        thread = awaited_by(tasks, thread);
    } while (thread && thread != first && deadlock->count < DEADLOCK_THREADS_MAX);
    return thread == first;
}

static bool still_waits_for(struct tasks *tasks, struct inspector *inspector, struct thread *thread,
                            const struct thread *next)
{
    struct wait *wait = &thread->wait;
    struct wait_finding sent = wait->found;
    struct wire_stack place;

    if (sleepers_locate(tasks, thread, &place) != 0)
        return false;
    struct wait_call call = inspect_call(&place);
    if (call.number != wait->call.number ||
        memcmp(call.arguments, wait->call.arguments, sizeof call.arguments) != 0)
        return false;
    inspect(tasks, inspector, thread, INSPECT_AFRESH);
    bool holds = awaited_by(tasks, thread) == next;
    /* A change is for the next look to find and to send. */
    wait->found = sent;
    return holds;
}

/*
 * Findings that were made one after another can form a cycle that never was. So each is made again,
 * between two readings of the clocks that show that none of the threads has run.
 */
static bool prove(struct tasks *tasks, struct inspector *inspector, const struct deadlock *deadlock)
{
    struct os_task_clocks before[DEADLOCK_THREADS_MAX], after;
    struct thread *const *threads = deadlock->threads;
    size_t count = deadlock->count;
    struct wire_stack place;

    for (size_t i = 0; i < count; i++)
        if (!thread_files_read_clocks(tasks, threads[i], false, &before[i]) ||
            sleepers_locate(tasks, threads[i], &place) != 0)
            return false;
    for (size_t i = 0; i < count; i++)
        if (!still_waits_for(tasks, inspector, threads[i], threads[(i + 1) % count]))
            return false;
    for (size_t i = 0; i < count; i++)
        if (sleepers_locate(tasks, threads[i], &place) != 0 ||
            !thread_files_read_clocks(tasks, threads[i], false, &after) ||
            after.arrivals != before[i].arrivals || after.cpu_ns != before[i].cpu_ns)
            return false;
    return true;
}

bool deadlocks_find(struct tasks *tasks, struct inspector *inspector, struct thread *thread,
                    struct deadlock *deadlock)
{
    if (thread->wait.failed_proofs >= PROOFS_MAX || !trace_cycle(tasks, thread, deadlock))
        return false;
    bool is_proved = prove(tasks, inspector, deadlock);
    thread->wait.failed_proofs += !is_proved;
    return is_proved;
}
