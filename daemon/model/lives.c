/* Works out which threads and processes there were, where ids were used more than once. */
#include "daemon/base/clock.h"
#include "daemon/model/loader.h"
#include "daemon/model/tally.h"

/* A client that falls silent and is back within this time has run exec. */
#define EXEC_GRACE_NS (5 * CLOCK_SECOND)

void lives_add(struct loader *loader, const struct store_event *event)
{
    struct clipped span = loader_clip(loader, event);
    struct life life = {.start_ns = span.start_ns, .end_ns = span.start_ns + span.duration_ns};
    bool ends_inside = event->time_ns + event->duration_ns <= loader->window.to_ns;
    struct lives *lives;

    if (event->type == STORE_THREAD) {
        life.name = event->texts[STORE_THREAD_NAME];
        life.skipped = event->values[STORE_THREAD_SKIPPED];
        if (event->values[STORE_THREAD_EXITED] && ends_inside)
            life.ending = WIRE_ENDING_EXITED;
        lives = &loader_strand(loader, event)->lives;
    } else {
        life.name = event->texts[STORE_PROCESS_NAME];
        life.command = event->texts[STORE_PROCESS_COMMAND];
        life.parent_pid = (uint32_t)event->values[STORE_PROCESS_PARENT];
        life.code = (uint32_t)event->values[STORE_PROCESS_CODE];
        if (ends_inside)
            life.ending = (enum wire_ending)event->values[STORE_PROCESS_ENDING];
        lives = &loader_family(loader, event->pid)->lives;
    }
    life.order = lives->count;
    vec_push(lives, life);
}

static bool is_certain(enum wire_ending ending)
{
    return ending == WIRE_ENDING_EXITED || ending == WIRE_ENDING_SIGNALED;
}

static bool goes_on(const struct life *life, const struct life *next)
{
    return life->ending == WIRE_ENDING_NONE || next->start_ns < life->end_ns ||
           next->start_ns == life->start_ns ||
           (!is_certain(life->ending) && next->start_ns < life->end_ns + EXEC_GRACE_NS);
}

static void extend(struct life *life, const struct life *next)
{
    bool newer = next->end_ns >= life->end_ns || next->start_ns > life->start_ns;

    if (next->name && (newer || !life->name))
        life->name = next->name;
    if (next->command && (newer || !life->command))
        life->command = next->command;
    if (!life->parent_pid)
        life->parent_pid = next->parent_pid;
    life->skipped |= next->skipped;
    if (is_certain(life->ending))
        return;
    if (is_certain(next->ending) || next->end_ns > life->end_ns ||
        (next->end_ns == life->end_ns && next->ending)) {
        life->end_ns = next->end_ns;
        life->ending = next->ending;
        life->code = next->code;
    }
}

static int by_start(const void *left, const void *right)
{
    const struct life *a = left, *b = right;
    return a->start_ns != b->start_ns ? MODEL_ORDER(a->start_ns, b->start_ns)
                                      : MODEL_ORDER(a->order, b->order);
}

/* Leaves one for each thread or process. One that was never announced spans the window. */
static void join(const struct model *model, struct lives *lives)
{
    size_t joined = 0;

    vec_sort(lives, by_start);
    vec_each (life, lives) {
        if (joined && goes_on(&lives->items[joined - 1], life))
            extend(&lives->items[joined - 1], life);
        else
            lives->items[joined++] = *life;
    }
    lives->count = joined;
    if (!joined)
        vec_push(lives, (struct life){.start_ns = model->from_ns, .end_ns = model->to_ns});
}

struct model_process *lives_process_at(struct family *family, uint64_t time_ns)
{
    size_t at = family->processes.count;
    while (at > 1 && family->processes.items[at - 1].start_ns >= time_ns)
        at--;
    return at ? &family->processes.items[at - 1] : NULL;
}

static void make_processes(const struct model *model, struct family *family)
{
    join(model, &family->lives);
    vec_each (life, &family->lives)
        vec_push(&family->processes,
                 (struct model_process){.pid = family->pid,
                                        .parent_pid = life->parent_pid,
                                        .reuse = (uint32_t)(life - family->lives.items),
                                        .name = life->name,
                                        .command = life->command,
                                        .start_ns = life->start_ns,
                                        .end_ns = life->end_ns,
                                        .ending = life->ending,
                                        .code = life->code});
}

/* Moves what starts at or after a time from the end of one vector into another, empty one. */
#define take_from(to, from, time_ns)                                                               \
    do {                                                                                           \
        size_t first = (from)->count;                                                              \
        while (first && (from)->items[first - 1].start_ns >= (time_ns))                            \
            first--;                                                                               \
        (to)->count = (to)->capacity = (from)->count - first;                                      \
        if ((to)->count)                                                                           \
            (to)->items = memory_copy((from)->items + first, (to)->count * sizeof *(to)->items);   \
        (from)->count = first;                                                                     \
    } while (0)

/* The lives of a strand must be taken last first. */
static struct model_thread take_thread(struct strand *strand, const struct life *life)
{
    struct model_thread thread = {.tid = strand->thread.tid};

    if (life == strand->lives.items) {
        thread = strand->thread;
        strand->thread = (struct model_thread){0};
    } else {
        /* A sample may start a little before its thread does, or after its end. */
        uint64_t border_ns = (MIN(life[-1].end_ns, life->start_ns) + life->start_ns) / 2;
        take_from(&thread.slices, &strand->thread.slices, border_ns);
        take_from(&thread.markers, &strand->thread.markers, border_ns);
    }
    thread.name = life->name;
    thread.start_ns = life->start_ns;
    thread.end_ns = life->end_ns;
    thread.exited = life->ending != WIRE_ENDING_NONE;
    return thread;
}

static void complete(struct model_thread *thread)
{
    vec_each (marker, &thread->markers)
        if (marker->open && thread->exited)
            marker->duration_ns =
                model_overlap_ns(marker->start_ns, marker->duration_ns, 0, thread->end_ns);
    waits_match(thread);
    vec_each (slice, &thread->slices)
        thread->state_ns[slice->state] += slice->duration_ns;
}

static void make_threads(struct loader *loader, struct strand *strand)
{
    struct family *family = loader_family(loader, strand->pid);

    if (!family->processes.count)
        make_processes(loader->model, family);
    join(loader->model, &strand->lives);
    for (size_t i = strand->lives.count; i--;) {
        struct model_thread thread = take_thread(strand, &strand->lives.items[i]);
        if (strand->lives.items[i].skipped) {
            vec_free(&thread.slices);
            markers_free(&thread);
            continue;
        }
        complete(&thread);
        struct model_process *process = lives_process_at(family, thread.end_ns);
        vec_push(&process->threads, thread);
    }
}

static int threads_by_start(const void *left, const void *right)
{
    const struct model_thread *a = left, *b = right;
    return a->start_ns != b->start_ns ? MODEL_ORDER(a->start_ns, b->start_ns)
                                      : MODEL_ORDER(a->tid, b->tid);
}

static int processes_by_start(const void *left, const void *right)
{
    const struct model_process *a = left, *b = right;
    return a->start_ns != b->start_ns ? MODEL_ORDER(a->start_ns, b->start_ns)
                                      : MODEL_ORDER(a->pid, b->pid);
}

static void order_threads(struct model_process *process, struct tally *uses)
{
    struct model_thread *threads = process->threads.items;

    vec_sort(&process->threads, threads_by_start);
    vec_each (thread, &process->threads)
        thread->reuse = (uint32_t)tally_add(uses, thread->tid, 1)->sum - 1;
    for (size_t at = process->threads.count; at-- > 1;) {
        if (threads[at].tid == process->pid && threads[at - 1].tid != process->pid) {
            struct model_thread earlier = threads[at - 1];
            threads[at - 1] = threads[at];
            threads[at] = earlier;
        }
    }
}

void lives_finish(struct loader *loader)
{
    struct model *model = loader->model;
    uint32_t recording = intern_add(&model->tables.strings, model->meta.name);
    struct tally uses = {0};

    vec_each (family, &loader->families)
        make_processes(model, *family);
    vec_each (strand, &loader->strands)
        make_threads(loader, *strand);
    tracks_finish(loader);
    vec_each (family, &loader->families) {
        vec_each (process, &(*family)->processes) {
            late_names_apply(&model->tables, &(*family)->late_names, process);
            if (process->threads.count || process->ending == WIRE_ENDING_SIGNALED)
                vec_push(&model->processes, *process);
        }
    }
    if (!model->processes.count)
        vec_push(&model->processes, (struct model_process){.pid = model->meta.pid,
                                                           .start_ns = model->from_ns,
                                                           .end_ns = model->to_ns});
    vec_sort(&model->processes, processes_by_start);
    vec_each (process, &model->processes) {
        order_threads(process, &uses);
        if (!process->name)
            process->name = recording;
        vec_each (thread, &process->threads)
            if (!thread->name)
                thread->name = process->name;
    }
    tally_free(&uses);
}
