/* Puts the model's processes and threads together from what was collected by id. */
#include "daemon/model/processes.h"

#include "daemon/model/lock_waits.h"
#include "daemon/model/tally.h"
#include "daemon/model/titles.h"

/* Until they are sorted, the processes of one pid lie together in the model, one for each life. */
struct assembly {
    struct model *model;
    struct causes *causes;
    const struct lives *lives;
    struct map first_of; /* by pid: an index plus one */
};

static void add_processes(struct assembly *assembly, const struct id_lives *lives)
{
    map_put(&assembly->first_of, lives->id.pid, assembly->model->processes.count + 1);
    vec_each (life, &lives->list)
        vec_push(&assembly->model->processes,
                 (struct model_process){.pid = lives->id.pid,
                                        .parent_pid = life->parent_pid,
                                        .reuse = (uint32_t)(life - lives->list.items),
                                        .name = life->name,
                                        .command = life->command,
                                        .start_ns = life->start_ns,
                                        .end_ns = life->end_ns,
                                        .ending = life->ending,
                                        .code = life->code});
}

/* The pid must have had a life. */
static struct model_process *process_at(const struct assembly *assembly, uint32_t pid,
                                        uint64_t time_ns)
{
    size_t first = map_get(&assembly->first_of, pid) - 1;
    return &assembly->model->processes
                .items[first + lives_index_at(lives_of_process(assembly->lives, pid), time_ns)];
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

static void complete(struct causes *causes, uint32_t pid, struct model_thread *thread)
{
    vec_each (marker, &thread->markers)
        if (marker->open && thread->exited)
            marker->duration_ns =
                model_overlap_ns(marker->start_ns, marker->duration_ns, 0, thread->end_ns);
    lock_waits_match(causes, pid, thread);
    vec_each (slice, &thread->slices)
        thread->state_ns[slice->state] += slice->duration_ns;
}

/* `all` holds what was recorded under the id, and is used up. */
static void add_threads(struct assembly *assembly, const struct id_lives *lives,
                        struct model_thread all)
{
    for (size_t i = lives->list.count; i--;) {
        const struct life *life = &lives->list.items[i];
        struct model_thread thread = i ? (struct model_thread){0} : all;
        if (i) {
            /* A sample may start a little before its thread does, or after its end. */
            uint64_t border_ns = (MIN(life[-1].end_ns, life->start_ns) + life->start_ns) / 2;
            take_from(&thread.slices, &all.slices, border_ns);
            take_from(&thread.markers, &all.markers, border_ns);
        }
        if (life->skipped) {
            vec_free(&thread.slices);
            model_markers_free(&thread.markers);
            continue;
        }
        thread.tid = lives->id.tid;
        thread.name = life->name;
        thread.start_ns = life->start_ns;
        thread.end_ns = life->end_ns;
        thread.exited = life->ending != WIRE_ENDING_NONE;
        complete(assembly->causes, lives->id.pid, &thread);
        struct model_process *process = process_at(assembly, lives->id.pid, thread.end_ns);
        vec_push(&process->threads, thread);
    }
}

static void add_tracks(struct assembly *assembly, const struct series *series)
{
    struct model_process *owner = NULL;

    if (!lives_of_process(assembly->lives, series->pid))
        return;
    vec_each (point, &series->track.points) {
        struct model_process *process = process_at(assembly, series->pid, point->time_ns + 1);
        if (!process->threads.count)
            continue;
        if (process != owner)
            vec_push(&process->tracks,
                     (struct model_track){.kind = series->track.kind, .name = series->track.name});
        owner = process;
        vec_push(&vec_last(&process->tracks)->points, *point);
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

/* Drops the processes that have nothing to show, and orders and names the rest. */
static void tidy(struct model *model)
{
    uint32_t recording = intern_add(&model->tables.strings, model->meta.name);
    struct tally uses = {0};
    size_t kept = 0;

    vec_each (process, &model->processes)
        if (process->threads.count || process->ending == WIRE_ENDING_SIGNALED)
            model->processes.items[kept++] = *process;
    model->processes.count = kept;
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

void processes_assemble(struct causes *causes, const struct lives *lives, struct slices *slices,
                        struct markers *markers, const struct tracks *tracks)
{
    struct model *model = causes->model;
    struct assembly assembly = {.model = model, .causes = causes, .lives = lives};

    vec_each (process, &lives->processes)
        add_processes(&assembly, process);
    vec_each (thread, &lives->threads)
        add_threads(&assembly, thread,
                    (struct model_thread){.slices = slices_take(slices, thread->id),
                                          .markers = markers_take(markers, thread->id)});
    vec_each (series, &tracks->series)
        add_tracks(&assembly, series);
    map_free(&assembly.first_of);
    tidy(model);
    titles_assign(model);
}
