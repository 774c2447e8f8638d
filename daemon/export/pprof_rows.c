/* The samples of a pprof profile, and the ways to make them fewer while keeping their shares. */
#include "daemon/export/pprof_rows.h"

#include <math.h>
#include <string.h>

/* Walks a thread's zones forwards in time. */
struct zones {
    const struct model_thread *thread;
    size_t next;
    VEC(const struct model_marker *) entered;
};

/* The name of the innermost one, or 0. */
static uint32_t zone_at(struct zones *zones, uint64_t time_ns)
{
    for (; zones->next < zones->thread->markers.count; zones->next++) {
        const struct model_marker *marker = &zones->thread->markers.items[zones->next];
        if (marker->start_ns > time_ns)
            break;
        if (marker->type == STORE_ZONE && marker->start_ns + marker->duration_ns > time_ns)
            vec_push(&zones->entered, marker);
    }
    for (; zones->entered.count; zones->entered.count--) {
        const struct model_marker *zone = *vec_last(&zones->entered);
        if (zone->start_ns + zone->duration_ns > time_ns)
            return zone->texts[STORE_ZONE_NAME];
    }
    return 0;
}

/* A scrape has either time or the heap, and of the heap Go's four types, in Go's order. */
struct pprof_rows pprof_rows_of(const struct export *export)
{
    static const char *const usual[] = {"alloc_objects", "alloc_space", "inuse_objects",
                                        "inuse_space", "peak_space"};
    size_t heap_types = export->options.heap_only ? COUNT_OF(usual) - 1 : 0;
    struct pprof_rows rows = {0};

    vec_each (model, &export->models)
        if (!export->options.scrape && model_has_heap(*model))
            heap_types = COUNT_OF(usual);
    for (const struct metric *metric = metrics; metric->name; metric++)
        if (!metric_is_of_heap(metric) && !export->options.heap_only)
            rows.metrics[rows.width++] = metric;
    for (size_t i = 0; i < heap_types; i++)
        for (const struct metric *metric = metrics; metric->name; metric++)
            if (metric_is_of_heap(metric) && strcmp(metric->pprof_type, usual[i]) == 0)
                rows.metrics[rows.width++] = metric;
    return rows;
}

/* Gives its values, which are zero. */
static uint64_t *push_row(struct pprof_rows *rows, struct pprof_row row)
{
    row.first_value = rows->values.count;
    for (size_t i = 0; i < rows->width; i++)
        vec_push(&rows->values, 0);
    return pprof_rows_values(rows, vec_push(rows, row));
}

void pprof_rows_add(struct pprof_rows *rows, struct names *names, uint32_t recording,
                    const struct model_process *process, const struct model_thread *thread)
{
    struct pprof_row row = {.names = names,
                            .recording = recording,
                            .process = process->name,
                            .thread = thread->name,
                            .pid = process->pid,
                            .tid = thread->tid};
    struct tally keys = {0}, tags = {0};
    size_t first = rows->count;

    for (size_t column = 0; column < rows->width; column++) {
        struct zones zones = {.thread = thread};
        metric_each (sample, rows->metrics[column], thread) {
            row.stack = sample.stack;
            row.state = sample.state;
            row.zone = zone_at(&zones, sample.time_ns);
            row.wait = sample.wait;
            uint32_t tag = tally_number(&tags, (uint64_t)row.zone << 8 | row.wait);
            size_t place = first + tally_number(&keys, tally_key(row.stack, row.state, tag));
            if (place == rows->count)
                push_row(rows, row);
            pprof_rows_values(rows, &rows->items[place])[column] += sample.value;
            rows->items[place].columns |= 1u << column;
        }
        vec_free(&zones.entered);
    }
    tally_free(&keys);
    tally_free(&tags);
}

/* Each path's place in a walk of the call tree. A parent comes before its children in both. */
static uint32_t *ranks_new(const struct names *names)
{
    size_t count = names->paths.count;
    uint32_t *ranks = memory_new(count * sizeof *ranks), *below = memory_new(count * sizeof *below);

    for (uint32_t path = (uint32_t)count; path-- > 1;) {
        uint32_t *siblings = &below[names_path(names, path).parent];
        ranks[path] = *siblings + 1;
        *siblings += below[path] + 1;
    }
    for (uint32_t path = 1; path < count; path++)
        ranks[path] += ranks[names_path(names, path).parent];
    free(below);
    return ranks;
}

static int by_place_in_tree(const void *left, const void *right)
{
    const struct pprof_row *a = left, *b = right;
    return MODEL_ORDER(a->columns, b->columns)     ?: MODEL_ORDER(a->recording, b->recording)
           ?: MODEL_ORDER(a->process, b->process) ?: MODEL_ORDER(a->rank, b->rank)
           ?: MODEL_ORDER(a->state, b->state)     ?: MODEL_ORDER(a->zone, b->zone)
           ?: MODEL_ORDER(a->wait, b->wait) ?: MODEL_ORDER(a->thread, b->thread);
}

void pprof_rows_merge(struct pprof_rows *rows)
{
    const struct names *ranked = NULL;
    uint32_t *ranks = NULL;
    size_t kept = 0;

    vec_each (row, rows) {
        row->stack = names_path_of(row->names, row->stack);
        if (!ranks || row->names != ranked) {
            free(ranks);
            ranks = ranks_new(ranked = row->names);
        }
        row->rank = ranks[row->stack];
        row->pid = row->tid = 0;
    }
    free(ranks);
    vec_sort(rows, by_place_in_tree);
    vec_each (row, rows) {
        if (!kept || by_place_in_tree(row, &rows->items[kept - 1])) {
            rows->items[kept++] = *row;
            continue;
        }
        for (size_t i = 0; i < rows->width; i++)
            pprof_rows_values(rows, &rows->items[kept - 1])[i] += pprof_rows_values(rows, row)[i];
    }
    rows->count = kept;
    rows->merged = true;
}

static double *totals_new(const struct pprof_rows *rows)
{
    double *totals = memory_new(rows->width * sizeof *totals);
    vec_each (row, rows)
        for (size_t i = 0; i < rows->width; i++)
            totals[i] += (double)pprof_rows_values(rows, row)[i];
    return totals;
}

/* For each row, the greatest share that it has of any metric. */
static double *shares_new(const struct pprof_rows *rows, const double *totals)
{
    double *shares = memory_new(rows->count * sizeof *shares);
    vec_each (row, rows)
        for (size_t i = 0; i < rows->width; i++)
            if (totals[i] > 0)
                shares[row - rows->items] = fmax(
                    shares[row - rows->items], (double)pprof_rows_values(rows, row)[i] / totals[i]);
    return shares;
}

/* The share that a picked row stands for at least, so that no more than `most` are picked. */
static double find_step(const double *shares, size_t count, size_t most, double too_large)
{
    double too_small = 0;
    for (int round = 0; round < 40; round++) {
        double step = (too_small + too_large) / 2, expected = 0;
        for (size_t i = 0; i < count; i++)
            expected += fmin(1, shares[i] / step);
        *(expected > (double)most ? &too_small : &too_large) = step;
    }
    return too_large;
}

/*
 * A row of a step or more stays as it is. Of the others it takes one each step, in the order of the
 * call tree, so that every branch of the tree keeps its share to within a step.
 */
void pprof_rows_thin(const struct pprof_rows *rows, size_t most, struct pprof_rows *picked)
{
    *picked = (struct pprof_rows){.width = rows->width, .merged = true};
    /* Even the longest step may pick one. */
    if (!most)
        return;
    double *totals = totals_new(rows), *shares = shares_new(rows, totals);
    double step = find_step(shares, rows->count, most, (double)rows->width), passed = step / 2;

    vec_each (row, rows) {
        double share = shares[row - rows->items], scale = 1;
        if (share < step) {
            passed += share;
            if (passed < step)
                continue;
            passed -= step;
            scale = step / share;
        }
        uint64_t *values = push_row(picked, *row);
        for (size_t i = 0; i < rows->width; i++)
            values[i] = (uint64_t)llround((double)pprof_rows_values(rows, row)[i] * scale);
    }
    free(shares);
    free(totals);
}

void pprof_rows_free(struct pprof_rows *rows)
{
    vec_free(rows);
    vec_free(&rows->values);
    rows->merged = false;
}
