/* Works out which threads and processes there were, where ids were used more than once. */
#include "daemon/model/lives.h"

#include "daemon/base/clock.h"

/* A client that falls silent and is back within this time has run exec. */
#define EXEC_GRACE_NS (5 * CLOCK_SECOND)

static struct id_lives *get(struct id_table *table, uint32_t pid, uint32_t tid)
{
    uint64_t key = (uint64_t)pid << 32 | tid, place = map_get(&table->places, key);

    if (!place) {
        struct thread_id id = {(uint32_t)table->count, pid, tid};
        vec_push(table, (struct id_lives){.id = id});
        map_put(&table->places, key, place = table->count);
    }
    return &table->items[place - 1];
}

struct thread_id lives_thread(struct lives *lives, const struct store_event *event)
{
    return get(&lives->threads, event->pid, event->tid ? event->tid : event->pid)->id;
}

void lives_add(struct lives *lives, const struct store_event *event)
{
    struct clipped span = window_clip(lives->window, event);
    struct life life = {.start_ns = span.start_ns, .end_ns = span.start_ns + span.duration_ns};
    bool ends_inside = event->time_ns + event->duration_ns <= lives->window.to_ns;
    struct id_lives *owner;

    if (event->type == STORE_THREAD) {
        life.name = texts_pin(lives->texts, event->texts[STORE_THREAD_NAME]);
        life.skipped = event->values[STORE_THREAD_SKIPPED];
        if (event->values[STORE_THREAD_EXITED] && ends_inside)
            life.ending = WIRE_ENDING_EXITED;
        owner = get(&lives->threads, event->pid, event->tid ? event->tid : event->pid);
    } else {
        life.name = texts_pin(lives->texts, event->texts[STORE_PROCESS_NAME]);
        life.command = texts_pin(lives->texts, event->texts[STORE_PROCESS_COMMAND]);
        life.parent_pid = (uint32_t)event->values[STORE_PROCESS_PARENT];
        life.code = (uint32_t)event->values[STORE_PROCESS_CODE];
        if (ends_inside)
            life.ending = (enum wire_ending)event->values[STORE_PROCESS_ENDING];
        owner = get(&lives->processes, event->pid, 0);
    }
    life.order = owner->list.count;
    owner->skipped |= life.skipped;
    vec_push(&owner->list, life);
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

/* A connection that is cut ends its threads in the log, and the next announces them again. */
static bool was_only_cut_off(const struct life *thread, const struct life *next,
                             const struct id_lives *process, const struct notes *notes)
{
    return !goes_on(thread, next) && notes_have_gap(notes, thread->end_ns, next->start_ns) &&
           lives_index_at(process, thread->end_ns) == lives_index_at(process, next->start_ns + 1);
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

/* `process` is NULL for a process. One that was never announced spans the window. */
static void join(struct id_lives *lives, const struct id_lives *process, struct window window,
                 const struct notes *notes)
{
    size_t joined = 0;

    vec_sort(&lives->list, by_start);
    vec_each (life, &lives->list) {
        struct life *last = joined ? &lives->list.items[joined - 1] : NULL;
        if (last && process && was_only_cut_off(last, life, process, notes))
            last->ending = WIRE_ENDING_NONE;
        if (last && goes_on(last, life))
            extend(last, life);
        else
            lives->list.items[joined++] = *life;
    }
    lives->list.count = joined;
    if (!joined)
        vec_push(&lives->list, (struct life){.start_ns = window.from_ns - window.origin_ns,
                                             .end_ns = window.to_ns - window.origin_ns});
    vec_each (life, &lives->list)
        lives->skipped &= life->skipped;
}

void lives_join(struct lives *lives, const struct notes *notes)
{
    vec_each (thread, &lives->threads)
        get(&lives->processes, thread->id.pid, 0);
    vec_each (process, &lives->processes)
        join(process, NULL, lives->window, notes);
    vec_each (thread, &lives->threads)
        join(thread, lives_of_process(lives, thread->id.pid), lives->window, notes);
}

const struct id_lives *lives_of_process(const struct lives *lives, uint32_t pid)
{
    uint64_t place = map_get(&lives->processes.places, (uint64_t)pid << 32);
    return place ? &lives->processes.items[place - 1] : NULL;
}

size_t lives_index_at(const struct id_lives *lives, uint64_t time_ns)
{
    size_t at = lives->list.count - 1;
    while (at && lives->list.items[at].start_ns >= time_ns)
        at--;
    return at;
}

static void free_table(struct id_table *table)
{
    vec_each (each, table)
        vec_free(&each->list);
    vec_free(table);
    map_free(&table->places);
}

void lives_free(struct lives *lives)
{
    free_table(&lives->threads);
    free_table(&lives->processes);
}
