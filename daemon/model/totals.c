/* Sums the zones of each name and the waits for each lock, before any is thinned. */
#include "daemon/model/loader.h"

static struct model_total *find(struct totals *totals, const struct model_total *like)
{
    /* Totals with equal keys take the keys that follow. */
    uint64_t key = (like->address + ((uint64_t)like->pid << 32) + like->name) * 0x9e3779b97f4a7c15;
    for (uint64_t place; (place = map_get(&totals->places, key)); key++) {
        struct model_total *total = &totals->list.items[place - 1];
        if (total->name == like->name && total->pid == like->pid && total->address == like->address)
            return total;
    }
    map_put(&totals->places, key, totals->list.count + 1);
    return vec_push(&totals->list, (struct model_total){.name = like->name,
                                                        .category = like->category,
                                                        .pid = like->pid,
                                                        .address = like->address});
}

static void merge(struct totals *totals, const struct model_total *part)
{
    struct model_total *total = find(totals, part);
    struct model_zone_detail *detail = &total->detail;

    if (!total->count || part->longest_ns > total->longest_ns) {
        total->longest_ns = part->longest_ns;
        total->longest_start_ns = part->longest_start_ns;
    }
    total->count += part->count;
    total->open_count += part->open_count;
    total->total_ns += part->total_ns;
    if (!part->detail.asked)
        return;

    unsigned missed =
        (detail->asked & ~detail->measured) | (part->detail.asked & ~part->detail.measured);
    detail->asked |= part->detail.asked;
    detail->measured = (uint16_t)(detail->asked & ~missed & ((1u << STORE_COUNTER_COUNT) - 1));
    for (size_t i = 0; i < STORE_COUNTER_COUNT; i++)
        detail->counters[i] += part->detail.counters[i];
}

void totals_add(struct strand *strand, const struct model_marker *marker, bool recursive)
{
    struct model_total one = {.name = marker->name,
                              .count = 1,
                              .open_count = marker->open,
                              .total_ns = recursive ? 0 : marker->duration_ns,
                              .longest_ns = marker->duration_ns,
                              .longest_start_ns = marker->start_ns};

    if (marker->kind == MODEL_ZONE) {
        one.category = marker->zone.category;
        if (marker->zone.detail && !recursive)
            one.detail = *marker->zone.detail;
        merge(&strand->zones, &one);
    } else if (marker->kind == MODEL_LOCK_WAIT && !marker->lock.uncontended) {
        one.pid = strand->pid;
        one.address = marker->lock.address;
        merge(&strand->locks, &one);
    }
}

static int longest_first(const void *left, const void *right)
{
    const struct model_total *a = left, *b = right;
    return MODEL_ORDER(b->total_ns, a->total_ns);
}

static struct model_totals ranked(struct totals *totals)
{
    map_free(&totals->places);
    vec_sort(&totals->list, longest_first);
    return totals->list;
}

void totals_finish(struct loader *loader)
{
    struct totals zones = {0}, locks = {0};

    vec_each (strand, &loader->strands) {
        bool skipped = true;
        vec_each (life, &(*strand)->lives)
            skipped &= life->skipped;
        if (skipped)
            continue;
        vec_each (part, &(*strand)->zones.list)
            merge(&zones, part);
        vec_each (part, &(*strand)->locks.list)
            merge(&locks, part);
    }
    loader->model->zones = ranked(&zones);
    loader->model->locks = ranked(&locks);
}

void totals_free(struct totals *totals)
{
    vec_free(&totals->list);
    map_free(&totals->places);
}
