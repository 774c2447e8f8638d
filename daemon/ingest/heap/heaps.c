/* Takes the heap rings of a recording's processes, drains them, and sees when each is over. */
#include "daemon/ingest/heap/heaps.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/base/clock.h"
#include "daemon/ingest/heap/source.h"

#define CHECK_EVERY_NS (250 * CLOCK_MS)
/* The sampler knows better when a process ended, and gets this long to say so. */
#define ENDING_PATIENCE_NS (2 * CLOCK_SECOND)

enum {
    POLL_MS = 20,
    POLL_BUSY_MS = 1,
    BUSY_BYTES = 256 << 10,
    POLL_BYTES = 8 << 20,
    SOURCES_MAX = 4096,
};

static void check_life(struct heap_source *source, uint64_t now_ns)
{
    source->is_abandoned = source->is_abandoned || flock(source->fd, LOCK_EX | LOCK_NB) == 0;
    if (!source->is_abandoned)
        source->alive_ns = now_ns;
}

/* Nothing is dated after the time that its sampler has left the process at. */
static struct heap_drain drain_of(const struct heap_source *source, uint64_t until_ns)
{
    const struct ingest_process *process =
        ingest_processes_find(&source->target->processes, source->pid);
    struct heap_drain drain = {.until_ns = MIN(until_ns, source->replaced_ns ?: UINT64_MAX),
                               .budget = POLL_BYTES};

    if (process && process->name && !process->sampler && process->end_ns >= source->start_ns) {
        drain.until_ns = MIN(drain.until_ns, process->end_ns);
        drain.drops_later = process->ending.how == WIRE_ENDING_NONE;
    }
    return drain;
}

static struct heap_source *living_child(const struct heaps *heaps, const struct heap_source *source)
{
    vec_each (each, &heaps->sources) {
        if ((*each)->parent_id != source->id || (*each)->account == source->account)
            continue;
        check_life(*each, clock_ns(CLOCK_MONOTONIC));
        if (!(*each)->is_abandoned)
            return *each;
    }
    return NULL;
}

static struct heap_account *account_of(const struct heaps *heaps, const struct heap_source *source)
{
    vec_each (each, &heaps->sources)
        if ((*each)->pid == source->pid && (*each)->program == source->program)
            return (*each)->account;
    return NULL;
}

static void finish(struct heaps *heaps, size_t index, uint64_t end_ns)
{
    struct heap_source **place = &heaps->sources.items[index], *source = *place;
    struct heap_drain drain = drain_of(source, end_ns);

    drain.is_last = true;
    drain.budget = UINT64_MAX;
    check_life(source, end_ns);
    heap_source_drain(source, drain);
    memmove(place, place + 1, (--heaps->sources.count - index) * sizeof(struct heap_source *));
    struct heap_source *heir = source->is_abandoned ? living_child(heaps, source) : NULL;
    if (heir)
        heap_source_bequeath(source, heir, drain.until_ns);
    vec_each (each, &heaps->sources)
        if ((*each)->parent_id == source->id)
            heap_source_bypass(source, *each);
    if (!account_of(heaps, source))
        heap_account_free(source->account, drain.until_ns);
    else if (source->shared->left_ns && !heir)
        heap_source_disown(source, drain.until_ns);
    heap_source_close(source);
    free(source);
}

static void warn_of_refusal(const struct heap_source *source, uint32_t refusal)
{
    static const char *const causes[] = {
        [HEAP_REFUSED_NO_GLIBC] = "a program is static, or uses another C library than glibc",
        [HEAP_REFUSED_OWN_MALLOC] = "a program has a malloc of its own built in",
        [HEAP_REFUSED_PROTECTED] = "a program may not change its own tables of symbols",
    };

    if (refusal >= COUNT_OF(causes) || !causes[refusal])
        return;
    char *text = memory_printf("%s, so its allocations are not sampled; link it to a shared "
                               "allocator, or call profd_heap_allocated from its own",
                               causes[refusal]);
    store_append(source->target->writer, &(struct store_record){.type = STORE_NOTE,
                                                                .pid = source->pid,
                                                                .time_ns = source->start_ns,
                                                                .values[STORE_NOTE_WARNING] = 1,
                                                                .texts[STORE_NOTE_TEXT] = text});
    free(text);
}

static uint64_t left_at(const struct heap_source *source, uint64_t now_ns)
{
    uint64_t left_ns = source->shared->left_ns;
    return MIN(left_ns, now_ns);
}

static void note_exec(struct heap_source *before, const struct heap_source *after)
{
    before->replaced_ns = MIN(before->replaced_ns ?: UINT64_MAX, after->start_ns);
}

/*
 * Finishes those that the new one replaces. That of the program before an exec has to stay, as its
 * mappings may still be on their way.
 */
static void relate_to_others(struct heaps *heaps, struct heap_source *added)
{
    for (size_t i = heaps->sources.count; i--;) {
        struct heap_source *other = heaps->sources.items[i];
        bool is_earlier = other->start_ns <= added->start_ns;
        if (other->pid != added->pid)
            continue;
        if (other->program != added->program)
            note_exec(is_earlier ? other : added, is_earlier ? added : other);
        else if (is_earlier && other->shared->left_ns)
            finish(heaps, i, added->start_ns);
    }
}

/* The news that would finish the newest may have come before it. */
static void finish_if_late(struct heaps *heaps)
{
    struct heap_source *source = *vec_last(&heaps->sources);
    const struct ingest_program *ended =
        ingest_processes_ended_program(&heaps->target->processes, source->pid, source->start_ns);

    if (!ended)
        return;
    check_life(source, source->start_ns);
    if (source->is_abandoned)
        finish(heaps, heaps->sources.count - 1, MAX(ended->end_ns, source->start_ns));
}

int heaps_accept(struct heaps *heaps, uint32_t pid, int fd, struct error *error)
{
    struct heap_source source;
    int status = heap_source_open(&source, heaps->target, pid, fd, error);

    if (status < 0)
        return status;
    if (heaps->sources.count == SOURCES_MAX) {
        heap_source_close(&source);
        return error_set(error, -EMFILE,
                         "more than %d processes of one recording sample their heaps", SOURCES_MAX);
    }
    relate_to_others(heaps, &source);
    source.account =
        account_of(heaps, &source) ?: heap_account_new(heaps->target->writer, pid, source.start_ns);
    source.account->figures[STORE_HEAP_INTERVAL] = source.shared->interval;
    source.account->figures[STORE_HEAP_LATE] |= source.shared->is_late != 0;
    source.account->figures[STORE_HEAP_POOLS_ONLY] |= source.ignores_malloc;
    warn_of_refusal(&source, source.shared->refusal);
    vec_push(&heaps->sources, memory_copy(&source, sizeof source));
    finish_if_late(heaps);
    return 0;
}

void heaps_process_ended(struct heaps *heaps, uint32_t pid, uint64_t time_ns)
{
    for (size_t i = heaps->sources.count; i--;)
        if (heaps->sources.items[i]->pid == pid && heaps->sources.items[i]->start_ns <= time_ns)
            finish(heaps, i, time_ns);
}

/* When its process stopped writing, or 0. One that forks is watched closely, for its heir. */
static uint64_t over_at(const struct heaps *heaps, struct heap_source *source, bool is_parent,
                        uint64_t now_ns)
{
    if (is_parent || now_ns >= source->alive_ns + CHECK_EVERY_NS)
        check_life(source, now_ns);
    if (heap_source_is_drained(source) && source->shared->left_ns)
        return left_at(source, now_ns);
    if (heap_source_is_drained(source) && source->replaced_ns)
        return source->replaced_ns;
    if (!source->is_abandoned)
        return 0;
    return now_ns >= source->alive_ns + ENDING_PATIENCE_NS ||
                   (heap_source_is_drained(source) && living_child(heaps, source))
               ? MAX(source->alive_ns, source->account->changed_ns)
               : 0;
}

int heaps_poll(struct heaps *heaps)
{
    struct map parents = {0};
    uint64_t most = 0;

    vec_each (each, &heaps->sources)
        map_put(&parents, (*each)->parent_id, 1);
    for (size_t i = heaps->sources.count; i--;) {
        struct heap_source *source = heaps->sources.items[i];
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        uint64_t bytes = heap_source_drain(source, drain_of(source, now_ns));

        bytes += source->shared->head - source->position;
        most = MAX(most, bytes);
        uint64_t end_ns = over_at(heaps, source, map_get(&parents, source->id), now_ns);
        if (end_ns)
            finish(heaps, i, end_ns);
    }
    map_free(&parents);
    return !heaps->sources.count ? -1 : most >= BUSY_BYTES ? POLL_BUSY_MS : POLL_MS;
}

void heaps_end(struct heaps *heaps, uint64_t time_ns)
{
    while (heaps->sources.count)
        finish(heaps, heaps->sources.count - 1, time_ns);
    vec_free(&heaps->sources);
}
