/* Sums the zones of each name, or the waits for each lock, within a bound on memory. */
#include "daemon/model/totals.h"

#include <string.h>

enum {
    PARTS_MAX = 4 * MODEL_ROWS_MAX
};

static struct model_total *find(struct totals *totals, uint32_t thread,
                                const struct model_total *like)
{
    /* Parts with equal keys take the keys that follow. */
    uint64_t key = (like->address + ((uint64_t)like->pid << 32) + like->name) * 0x9e3779b97f4a7c15 +
                   ((uint64_t)thread << 32);

    for (uint64_t place; (place = map_get(&totals->places, key)); key++) {
        struct totals_part *part = &totals->parts.items[place - 1];
        if (part->thread == thread && part->total.name == like->name &&
            part->total.pid == like->pid && part->total.address == like->address)
            return &part->total;
    }
    struct model_total fresh = {
        .name = like->name, .category = like->category, .pid = like->pid, .address = like->address};
    map_put(&totals->places, key, totals->parts.count + 1);
    return &vec_push(&totals->parts, (struct totals_part){fresh, thread})->total;
}

static void merge(struct model_total *total, const struct model_total *part)
{
    if (!total->count || part->longest_ns > total->longest_ns) {
        total->longest_ns = part->longest_ns;
        total->longest_start_ns = part->longest_start_ns;
    }
    total->count += part->count;
    total->open_count += part->open_count;
    total->total_ns += part->total_ns;
}

static int longest_first(const void *left, const void *right)
{
    const struct model_total *a = left, *b = right;
    return MODEL_ORDER(b->total_ns, a->total_ns);
}

/* Sums the threads' parts. If more than MODEL_ROWS_MAX are left, the shortest share one row. */
static bool condense(struct totals *totals)
{
    struct totals merged = {0};
    struct model_total other = {.name = totals->other};

    vec_each (part, &totals->parts)
        if (!part->thread || !totals->lives->threads.items[part->thread - 1].skipped)
            merge(find(&merged, 0, &part->total), &part->total);
    vec_sort(&merged.parts, longest_first);
    totals_free(totals);
    for (size_t i = 0; i < merged.parts.count; i++) {
        const struct model_total *total = &merged.parts.items[i].total;
        merge(find(totals, 0, i < MODEL_ROWS_MAX ? total : &other), total);
    }
    bool overflows = merged.parts.count > MODEL_ROWS_MAX;
    totals_free(&merged);
    return overflows;
}

void totals_add(struct totals *totals, struct thread_id thread, const struct store_event *event)
{
    struct clipped span = window_clip(totals->lives->window, event);
    struct model_total one = {.count = 1,
                              .total_ns = span.duration_ns,
                              .longest_ns = span.duration_ns,
                              .longest_start_ns = span.start_ns};

    if (event->type == STORE_ZONE) {
        one.name = event->texts[STORE_ZONE_NAME];
        one.category = event->texts[STORE_ZONE_CATEGORY];
        one.open_count = event->open || event->values[STORE_ZONE_UNFINISHED];
        /* Its time is in the outer one of its name already. */
        if (event->values[STORE_ZONE_RECURSIVE])
            one.total_ns = 0;
    } else {
        one.name = event->texts[STORE_LOCK_NAME];
        one.pid = thread.pid;
        one.address = event->values[STORE_LOCK_ADDRESS];
        one.open_count = event->open || event->values[STORE_LOCK_UNFINISHED];
    }
    merge(find(totals, thread.number + 1, &one), &one);
    if (totals->parts.count >= PARTS_MAX) {
        totals->overflowed |= condense(totals);
        totals->merged_early = true;
    }
}

void totals_mark_texts(const struct totals *totals, struct texts *texts)
{
    vec_each (part, &totals->parts) {
        texts_mark(texts, part->total.name);
        texts_mark(texts, part->total.category);
    }
}

struct model_totals totals_ranked_new(struct totals *totals)
{
    struct model_totals ranked = {0};

    condense(totals);
    vec_each (part, &totals->parts)
        vec_push(&ranked, part->total);
    vec_sort(&ranked, longest_first);
    return ranked;
}

void totals_free(struct totals *totals)
{
    vec_free(&totals->parts);
    map_free(&totals->places);
}
