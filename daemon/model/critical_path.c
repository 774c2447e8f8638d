/* Walks back from the end of a window, through whoever each thread was waiting for. */
#include "daemon/model/critical_path.h"

#include "daemon/base/clock.h"
#include "daemon/base/sorted.h"

/* How long before a sleep's end the ending that caused it may be dated, and how long after. */
#define ENDING_LEAD_NS (20 * CLOCK_MS)
#define ENDING_LAG_NS (3 * CLOCK_MS)

enum {
    TRAIL_MAX = 64,
    ENDINGS_MAX = 256, /* looked at for one sleep */
};

struct walk {
    const struct model *model;
    const struct task_index *index;
    struct critical_path path;
    uint32_t leg;
    struct model_task trail[TRAIL_MAX]; /* each is waiting for the next; the last is being walked */
    size_t depth;
};

static void add_span(struct walk *walk, uint64_t from_ns, uint64_t to_ns)
{
    struct critical_span span = {from_ns, to_ns, walk->trail[walk->depth - 1], walk->leg};
    struct critical_span *later = walk->path.count ? vec_last(&walk->path) : NULL;

    if (from_ns >= to_ns)
        return;
    if (later && later->task.thread == span.task.thread && later->from_ns == to_ns)
        later->from_ns = from_ns;
    else
        vec_push(&walk->path, span);
}

static bool can_enter(const struct walk *walk, struct model_task task, uint64_t time_ns)
{
    for (size_t i = 0; i < walk->depth; i++)
        if (walk->trail[i].thread == task.thread)
            return false;
    return task.thread && task.thread->start_ns < time_ns && walk->depth < TRAIL_MAX;
}

/* The last that reaches into the span, or NULL. */
static const struct model_slice *last_sleep(const struct model_thread *thread, uint64_t from_ns,
                                            uint64_t to_ns)
{
    for (size_t at = sorted_rank(&thread->slices, to_ns - 1); at--;) {
        const struct model_slice *slice = &thread->slices.items[at];
        if (slice->start_ns + slice->duration_ns <= from_ns)
            break;
        if (model_state_is_asleep(slice->state))
            return slice;
    }
    return NULL;
}

/* When it had a CPU again. The moment at which it became runnable is only an estimate. */
static uint64_t resumed_ns(const struct model_thread *thread, const struct model_slice *sleep)
{
    const struct model_slice *last = sleep;

    for (const struct model_slice *next = sleep + 1;
         next <= vec_last(&thread->slices) && next <= sleep + 2; next++)
        if (next->state == WIRE_STATE_PREEMPTED && next->stack == sleep->stack)
            last = next;
    return last->start_ns + last->duration_ns;
}

static bool may_be_ended_by(enum wait_kind kind, bool is_child)
{
    if (kind == WAIT_UNKNOWN || kind == WAIT_POLL || kind == WAIT_FUTEX || kind == WAIT_CONDITION)
        return true;
    return is_child ? kind == WAIT_CHILD || kind == WAIT_SIGNAL || kind == WAIT_PIPE
                    : kind == WAIT_JOIN;
}

/* The child or thread whose end lies nearest to the moment at which a sleeper woke. */
static struct model_task ended_near(const struct walk *walk, const struct model_slice *sleep,
                                    uint64_t woke_ns)
{
    uint32_t pid = walk->trail[walk->depth - 1].process->pid;
    /* Some child has ended such a sleep, however badly a busy machine lets the two be dated. */
    bool is_certain = sleep->wait == WAIT_CHILD && sleep->start_ns + sleep->duration_ns <= woke_ns;
    uint64_t slack_ns = is_certain ? sleep->duration_ns / 4 : 0;
    uint64_t lead_ns = ENDING_LEAD_NS + slack_ns, until_ns = woke_ns + ENDING_LAG_NS + slack_ns;
    uint64_t runnable_ns = MIN(woke_ns, sleep->start_ns + sleep->duration_ns), best_ns = UINT64_MAX;
    uint64_t from_ns = MAX(sleep->start_ns, runnable_ns - MIN(runnable_ns, lead_ns));
    const struct task_entry *end, *first = task_index_endings(walk->index, pid, from_ns, &end);
    struct model_task best = {0};

    for (const struct task_entry *ending = first;
         ending != end && ending - first < ENDINGS_MAX && ending->time_ns <= until_ns; ending++) {
        uint64_t distance_ns = MAX(ending->time_ns, woke_ns) - MIN(ending->time_ns, woke_ns);
        if (distance_ns < best_ns && can_enter(walk, ending->task, woke_ns) &&
            may_be_ended_by(sleep->wait, ending->task.process->pid != pid)) {
            best = ending->task;
            best_ns = distance_ns;
        }
    }
    return best;
}

/* Of the children that run at that time, the first to end. */
static struct model_task running_child(const struct walk *walk, uint64_t time_ns)
{
    uint32_t pid = walk->trail[walk->depth - 1].process->pid;
    const struct task_entry *end, *first = task_index_endings(walk->index, pid, time_ns, &end);

    for (const struct task_entry *ending = first; ending != end && ending - first < ENDINGS_MAX;
         ending++)
        if (ending->task.process->pid != pid && can_enter(walk, ending->task, time_ns))
            return ending->task;
    return (struct model_task){0};
}

/* The task whose end the sleep was waiting for, if there is one. */
static struct model_task awaited(const struct walk *walk, const struct model_slice *sleep,
                                 struct model_task peer, uint64_t woke_ns, bool is_cut)
{
    if (sleep->wait == WAIT_CHILD && peer.process)
        peer.thread = task_last_thread(peer.process);
    if (sleep->wait == WAIT_CHILD || sleep->wait == WAIT_JOIN)
        if (can_enter(walk, peer, woke_ns) && peer.thread->end_ns > sleep->start_ns)
            return peer;
    struct model_task ended = ended_near(walk, sleep, woke_ns);
    /* A known peer outweighs the end of another process, but a SIGCHLD ends a poll of anything. */
    if (ended.thread && (!peer.thread || peer.process == ended.process || sleep->wait == WAIT_POLL))
        return ended;
    return sleep->wait == WAIT_CHILD && is_cut ? running_child(walk, woke_ns)
                                               : (struct model_task){0};
}

/* Passes from a thread at its birth to the one that made it. False if the walk ends here. */
static bool go_to_creator(struct walk *walk, size_t base, uint64_t time_ns)
{
    struct model_task born = walk->trail[--walk->depth], creator = born;

    if (born.thread->tid == born.process->pid)
        creator = task_index_process(walk->index, born.process->parent_pid, time_ns);
    if (walk->depth > base && walk->trail[walk->depth - 1].process == creator.process)
        return true;
    creator.thread = creator.process ? creator.process->threads.items : NULL;
    if (creator.thread != born.thread && can_enter(walk, creator, time_ns))
        walk->trail[walk->depth++] = creator;
    return walk->depth > base;
}

/*
 * Accounts for the time before to_ns, and returns how far back it got. The path stays with a child
 * or a joined thread back to its birth, and with any other peer only while the wait lasts.
 */
/* NOLINTNEXTLINE(misc-no-recursion): TRAIL_MAX bounds it. */
static uint64_t follow(struct walk *walk, struct model_task first, uint64_t from_ns, uint64_t to_ns)
{
    size_t base = walk->depth;
    uint64_t now_ns = to_ns;

    walk->trail[walk->depth++] = first;
    while (now_ns > from_ns) {
        struct model_task task = walk->trail[walk->depth - 1];
        uint64_t floor_ns = MAX(from_ns, task.thread->start_ns);
        if (now_ns <= floor_ns) {
            walk->leg += !base;
            if (!go_to_creator(walk, base, now_ns))
                break;
            continue;
        }
        const struct model_slice *sleep = last_sleep(task.thread, floor_ns, now_ns);
        uint64_t woke_ns = sleep ? MIN(resumed_ns(task.thread, sleep), now_ns) : floor_ns;
        add_span(walk, woke_ns, now_ns);
        now_ns = woke_ns;
        if (!sleep)
            continue;

        struct model_task peer = task_index_peer(walk->index, task.process->pid,
                                                 &walk->model->causes.items[sleep->cause], woke_ns);
        struct model_task next =
            awaited(walk, sleep, peer, woke_ns, woke_ns + ENDING_LAG_NS > to_ns);
        if (next.thread) {
            now_ns = MAX(MIN(woke_ns, next.thread->end_ns), floor_ns);
            add_span(walk, now_ns, woke_ns);
            walk->trail[walk->depth++] = next;
            walk->leg += !base;
            continue;
        }
        woke_ns = MIN(woke_ns, sleep->start_ns + sleep->duration_ns);
        add_span(walk, woke_ns, now_ns);
        now_ns = MAX(sleep->start_ns, floor_ns);
        if (can_enter(walk, peer, woke_ns) && peer.thread->end_ns + ENDING_LEAD_NS >= woke_ns)
            woke_ns = follow(walk, peer, now_ns, woke_ns);
        add_span(walk, now_ns, woke_ns);
    }
    walk->depth = base;
    return now_ns;
}

static uint64_t active_ns(const struct model_thread *thread)
{
    return task_cpu_ns(thread) + thread->state_ns[WIRE_STATE_PREEMPTED] +
           thread->state_ns[WIRE_STATE_LOCK];
}

static struct model_task least_idle(const struct model *model, const struct task_index *index)
{
    struct model_task best = {0};

    vec_each (process, &model->processes)
        vec_each (thread, &process->threads)
            if (!best.thread || active_ns(thread) > active_ns(best.thread))
                best = task_index_thread(index, thread->tid, thread->start_ns + 1);
    return best;
}

struct critical_path critical_path_new(const struct model *model, const struct task_index *index)
{
    struct walk walk = {.model = model, .index = index};
    const struct model_process *root = model->processes.items;

    vec_each (process, &model->processes)
        if (process->pid == model->meta.pid)
            root = process;
    const struct model_thread *last = root ? task_last_thread(root) : NULL;
    if (!last)
        return walk.path;
    struct model_task first = task_index_thread(index, last->tid, last->start_ns + 1);
    follow(&walk, first, model->from_ns, last->end_ns);

    /* A server's main thread may have nothing to do with its work. */
    if (!root->ending && walk.path.count == 1 && walk.path.items->task.thread == first.thread &&
        task_only_idles(last)) {
        first = least_idle(model, index);
        if (first.thread && !task_only_idles(first.thread)) {
            walk.path.count = 0;
            follow(&walk, first, model->from_ns, first.thread->end_ns);
        }
    }
    return walk.path;
}
