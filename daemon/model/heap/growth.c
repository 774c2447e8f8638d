/* Shares each rise in resident memory among the page faults near it, by the time that they took. */
#include "daemon/model/heap/growth.h"

#include <string.h>

#include "daemon/base/clock.h"

/* A fault is placed only roughly. In a slow rise, few are caught at all. */
#define NEAR_NS (100 * CLOCK_MS)
#define SLOW_NEAR_NS (5 * CLOCK_SECOND)

enum {
    SLOW_RISE_BYTES = 4 << 20
};

struct fault {
    uint64_t time_ns, duration_ns;
    uint32_t stack;    /* of the code that faulted */
    double bytes_step; /* how much more each of its nanoseconds gets than one of the fault before */
    uint64_t before_ns; /* the time that all earlier ones took */
};

struct faults {
    struct fault *items;
    size_t count, capacity;
};

const struct model_track *growth_resident_track(const struct model_process *process)
{
    vec_each (track, &process->tracks)
        if (track->kind == MODEL_TRACK_MEMORY)
            return track;
    return NULL;
}

/* The stack without its kernel frames, if those are a page fault's; else 0. */
static uint32_t faulting_stack(const struct store_tables *tables, uint32_t stack)
{
    bool is_fault = false;

    for (; stack; stack = tables->stacks.items[stack].parent) {
        struct store_origin_row origin =
            tables->origins.items[tables->frames.items[tables->stacks.items[stack].frame].origin];
        if (origin.kind != STORE_FRAME_KERNEL)
            break;
        const char *name = store_tables_text(tables, origin.name);
        is_fault |=
            strcmp(name, STORE_LABEL_PAGE_FAULT) == 0 || strcmp(name, "handle_mm_fault") == 0;
    }
    return is_fault ? stack : 0;
}

static int by_time(const void *left, const void *right)
{
    const struct fault *a = left, *b = right;
    return MODEL_ORDER(a->time_ns, b->time_ns);
}

/* One that took no time ends them. */
static struct faults faults_new(const struct model *model, const struct model_process *process)
{
    struct faults faults = {0};
    uint64_t sum_ns = 0;

    vec_each (thread, &process->threads) {
        vec_each (slice, &thread->slices) {
            uint32_t stack = slice->state == WIRE_STATE_KERNEL
                                 ? faulting_stack(&model->tables, slice->stack)
                                 : 0;
            if (stack && slice->duration_ns)
                vec_push(&faults,
                         (struct fault){.time_ns = slice->start_ns + slice->duration_ns / 2,
                                        .duration_ns = slice->duration_ns,
                                        .stack = stack});
        }
    }
    vec_sort(&faults, by_time);
    vec_push(&faults, (struct fault){.time_ns = UINT64_MAX});
    vec_each (fault, &faults) {
        fault->before_ns = sum_ns;
        sum_ns += fault->duration_ns;
    }
    return faults;
}

static struct fault *first_from(const struct faults *faults, uint64_t time_ns)
{
    size_t low = 0, high = faults->count - 1;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (faults->items[middle].time_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return &faults->items[low];
}

/* False if there is no fault to take it. */
static bool share_rise(struct faults *faults, const struct model_point *before, double bytes)
{
    const uint64_t reaches[] = {0, NEAR_NS, bytes <= SLOW_RISE_BYTES ? SLOW_NEAR_NS : NEAR_NS};

    for (size_t i = 0; i < COUNT_OF(reaches); i++) {
        struct fault *first =
            first_from(faults, before->time_ns - MIN(before->time_ns, reaches[i]));
        struct fault *end = first_from(faults, before[1].time_ns + reaches[i]);
        if (first == end)
            continue;
        double rate = bytes / (double)(end->before_ns - first->before_ns);
        first->bytes_step += rate;
        end->bytes_step -= rate;
        return true;
    }
    return false;
}

void growth_add(struct tally *bytes, const struct model *model, const struct model_process *process)
{
    const struct model_track *track = growth_resident_track(process);

    if (!track)
        return;
    /* Under a filter, the other threads still take their share. */
    struct faults all = faults_new(model, process->whole ?: process),
                  kept = faults_new(model, process);
    for (const struct model_point *point = track->points.items; point < vec_last(&track->points);
         point++) {
        double rise = point[1].level - point->level;
        if (rise > 0 && !share_rise(&all, point, rise) && all.count == kept.count)
            tally_add(bytes, 0, (uint64_t)rise);
    }
    const struct fault *passed = all.items;
    double rate = 0;
    for (const struct fault *fault = kept.items; fault < vec_last(&kept); fault++) {
        for (; passed->time_ns <= fault->time_ns; passed++)
            rate += passed->bytes_step;
        uint64_t share = (uint64_t)llround(fmax(rate * (double)fault->duration_ns, 0));
        if (share)
            tally_add(bytes, fault->stack, share);
    }
    vec_free(&all);
    vec_free(&kept);
}
