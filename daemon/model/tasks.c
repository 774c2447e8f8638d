/* Finds a model's threads and processes by their ids, whatever its filter. */
#include "daemon/model/tasks.h"

#include "daemon/base/clock.h"
#include "daemon/model/tally.h"

/* Threads that a process's exit ends do so within this time of each other. */
#define TOGETHER_NS (20 * CLOCK_MS)
/* More CPU time than it takes a thread to be killed. */
#define DYING_NS CLOCK_MS

enum {
    IDLE_PERCENT = 99,
    ONE_PLACE_PERCENT = 80,
};

static int in_order(const void *left, const void *right)
{
    const struct task_entry *a = left, *b = right;
    return MODEL_ORDER(a->key, b->key) ?: MODEL_ORDER(a->time_ns, b->time_ns);
}

/* How many entries come before that id and time. */
static size_t rank(const struct task_entries *entries, uint64_t id, uint64_t time_ns)
{
    size_t low = 0, high = entries->count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (in_order(&entries->items[middle], &(struct task_entry){.key = id, .time_ns = time_ns}) <
            0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct model_thread *task_last_thread(const struct model_process *process)
{
    const struct model_thread *last = process->threads.items;

    vec_each (thread, &process->threads)
        if (thread->end_ns > last->end_ns + (last->tid == process->pid ? TOGETHER_NS : 0))
            last = thread;
    return last;
}

/* Whether the end of its process seems to have cut a sleep short, so that it woke nobody. */
static bool was_swept_away(const struct model_thread *thread, const struct model_thread *last)
{
    uint64_t cpu_ns = 0;

    if (thread->end_ns + TOGETHER_NS < last->end_ns)
        return false;
    for (size_t at = thread->slices.count; at-- && cpu_ns < DYING_NS;) {
        const struct model_slice *slice = &thread->slices.items[at];
        if (model_state_is_asleep(slice->state) && slice->cause)
            return slice->wait != WAIT_CHILD && slice->wait != WAIT_TIMER;
        if (model_state_is_running(slice->state))
            cpu_ns += slice->duration_ns;
    }
    return false;
}

/* Such a one serves other threads, and none of them waits for its end. */
static bool is_often_parked(const struct model_thread *thread)
{
    uint64_t parked_ns = 0;

    vec_each (slice, &thread->slices)
        if (slice->wait == WAIT_CONDITION || slice->wait == WAIT_FUTEX || slice->wait == WAIT_LOCK)
            parked_ns += slice->duration_ns;
    return parked_ns > (thread->end_ns - thread->start_ns) / 4;
}

static void add_process(struct task_index *index, const struct model_process *process)
{
    const struct model_thread *busiest = process->threads.items, *last = task_last_thread(process);

    vec_each (thread, &process->threads) {
        struct model_task task = {process, thread};
        vec_push(&index->threads, (struct task_entry){thread->tid, thread->start_ns, task});
        if (thread != last && thread->exited && !was_swept_away(thread, last) &&
            !is_often_parked(thread))
            vec_push(&index->endings, (struct task_entry){process->pid, thread->end_ns, task});
        if (task_cpu_ns(thread) > task_cpu_ns(busiest))
            busiest = thread;
    }
    vec_push(&index->processes,
             (struct task_entry){process->pid, process->start_ns, {process, busiest}});
    if (last)
        vec_push(&index->endings, (struct task_entry){process->parent_pid,
                                                      process->ending ? last->end_ns : UINT64_MAX,
                                                      {process, last}});
}

void task_index_build(struct task_index *index, const struct model *model)
{
    *index = (struct task_index){0};
    vec_each (process, model_all_processes(model))
        add_process(index, process);
    vec_sort(&index->threads, in_order);
    vec_sort(&index->processes, in_order);
    vec_sort(&index->endings, in_order);
}

void task_index_free(struct task_index *index)
{
    vec_free(&index->threads);
    vec_free(&index->processes);
    vec_free(&index->endings);
}

/* The last to begin before that time, else the first. */
static struct model_task find(const struct task_entries *entries, uint32_t id, uint64_t time_ns)
{
    size_t at = rank(entries, id, time_ns);

    if (at && entries->items[at - 1].key == id)
        at--;
    return at < entries->count && entries->items[at].key == id ? entries->items[at].task
                                                               : (struct model_task){0};
}

struct model_task task_index_thread(const struct task_index *index, uint32_t tid, uint64_t time_ns)
{
    return find(&index->threads, tid, time_ns);
}

struct model_task task_index_process(const struct task_index *index, uint32_t pid, uint64_t time_ns)
{
    return find(&index->processes, pid, time_ns);
}

struct model_task task_index_peer(const struct task_index *index, uint32_t pid,
                                  const struct model_cause *cause, uint64_t time_ns)
{
    struct model_task peer = {0};

    if (cause->peer_tid)
        peer = task_index_thread(index, cause->peer_tid, time_ns);
    else if (cause->peer_pid)
        peer = task_index_process(index, cause->peer_pid, time_ns);
    if (!cause->peer_tid && cause->peer_pid == pid)
        peer.thread = NULL;
    return peer;
}

const struct task_entry *task_index_endings(const struct task_index *index, uint32_t pid,
                                            uint64_t from_ns, const struct task_entry **end)
{
    if (!index->endings.count)
        return *end = NULL;
    *end = index->endings.items + rank(&index->endings, pid + 1ull, 0);
    return index->endings.items + rank(&index->endings, pid, from_ns);
}

bool task_only_idles(const struct model_thread *thread)
{
    uint64_t all_ns = 0, most_ns = 0;
    struct tally stacks = {0};

    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        all_ns += thread->state_ns[state];
    vec_each (slice, &thread->slices) {
        if (slice->state != WIRE_STATE_IDLE)
            continue;
        uint64_t sum_ns = tally_add(&stacks, slice->stack, slice->duration_ns)->sum;
        most_ns = MAX(most_ns, sum_ns);
    }
    tally_free(&stacks);
    return thread->state_ns[WIRE_STATE_IDLE] >= all_ns / 100 * IDLE_PERCENT &&
           most_ns >= all_ns / 100 * ONE_PLACE_PERCENT;
}

uint64_t task_process_cpu_ns(const struct model_process *process)
{
    uint64_t cpu_ns = 0;

    vec_each (thread, &process->threads)
        cpu_ns += task_cpu_ns(thread);
    return cpu_ns;
}

uint64_t task_peak_bytes(const struct model_process *process)
{
    double peak = 0;

    vec_each (track, &process->tracks)
        if (track->kind == MODEL_TRACK_MEMORY)
            vec_each (point, &track->points)
                peak = MAX(peak, point->level);
    return (uint64_t)MIN(peak, 0x1p62);
}
