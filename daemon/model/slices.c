/* Collects each thread's slices in order, within a bound on memory. */
#include "daemon/model/slices.h"

#include "daemon/model/rounding.h"

enum {
    INSERTION_REACH = 64,
    JITTER_INTERVALS = 8, /* how far from its true place a sample may start */
};

static int by_start(const void *left, const void *right)
{
    const struct model_slice *a = left, *b = right;
    return MODEL_ORDER(a->start_ns, b->start_ns);
}

/* Slices come nearly in order, so this is far cheaper than sorting afterwards. */
static void insert(struct thread_slices *thread, struct model_slice slice)
{
    struct model_slice *at = vec_push(&thread->list, slice);

    for (size_t moves = 0; at > thread->list.items && at[-1].start_ns > slice.start_ns; at--) {
        if (++moves > INSERTION_REACH) {
            thread->unsorted = true;
            break;
        }
        *at = at[-1];
    }
    *at = slice;
}

static void sort(struct thread_slices *thread)
{
    if (thread->unsorted)
        vec_sort(&thread->list, by_start);
    thread->unsorted = false;
}

static void round_to_grain(struct slices *slices)
{
    uint32_t seed = (uint32_t)slices->seen;

    slices->count = 0;
    vec_each (thread, &slices->threads) {
        struct model_slices *list = &thread->list;
        struct rounding rounding;
        size_t kept = 0;

        sort(thread);
        rounding_begin(&rounding, &metrics[METRIC_WALL], &(struct model_thread){.slices = *list},
                       slices->grain_ns, seed++);
        vec_each (slice, list) {
            slice->duration_ns =
                rounding_next(&rounding, slice->stack, slice->state, slice->duration_ns) *
                slices->grain_ns;
            if (slice->duration_ns)
                list->items[kept++] = *slice;
        }
        rounding_end(&rounding);
        slices->count += kept;
        list->count = list->capacity = kept;
        list->items = memory_resize(list->items, kept, sizeof *list->items);
    }
}

static void coarsen(struct slices *slices)
{
    if (slices->grain_ns > slices->interval_ns)
        round_to_grain(slices);
    while (slices->count > slices->max_count * 3 / 4 && slices->grain_ns < UINT64_MAX / 4) {
        slices->grain_ns *= 2;
        round_to_grain(slices);
    }
}

static struct model_slice slice_of(const struct slices *slices, struct clipped span,
                                   const struct store_event *event)
{
    uint32_t cause = (uint32_t)event->values[STORE_SLEEP_CAUSE];
    uint64_t catch_us = event->values[STORE_SLICE_POOLED]
                            ? MIN(event->values[STORE_SLICE_STANDS_FOR_NS] / 1000, INT32_MAX)
                            : 0;

    return (struct model_slice){.start_ns = span.start_ns,
                                .duration_ns = span.duration_ns,
                                .stack = event->stack,
                                .state = (unsigned)event->values[STORE_SLICE_STATE],
                                .wait = slices->model->causes.items[cause].kind,
                                .cause = cause,
                                .catch_bits =
                                    catch_us ? 64 - (unsigned)__builtin_clzll(catch_us) : 0};
}

static void add(struct slices *slices, struct thread_slices *thread,
                const struct store_event *event)
{
    struct clipped span = window_clip(slices->window, event);

    if (!span.duration_ns)
        return;
    if (event->time_ns <= slices->window.from_ns)
        thread->straddler_ns = MAX(thread->straddler_ns, event->time_ns);
    insert(thread, slice_of(slices, span, event));
    if (event->values[STORE_SLICE_KIND] == STORE_SLICE_SUSPENDED)
        markers_add(slices->markers, thread->id, event);
    slices->seen++;
    if (++slices->count > slices->max_count)
        coarsen(slices);
}

void slices_add(struct slices *slices, struct thread_id id, const struct store_event *event)
{
    struct thread_slices *thread = thread_id_item(&slices->threads, id);

    thread->id = id;
    if (event->type == STORE_HANDOVER) {
        if (slices->handover_count++ < slices->max_count / 4)
            vec_push(&thread->handovers,
                     slice_of(slices, window_clip(slices->window, event), event));
    } else if (event->open) {
        vec_push(&thread->open_sleeps, *event);
    } else {
        add(slices, thread, event);
    }
}

/* A sleep whose end was never recorded lasts until its thread is next seen. */
static void close_sleep(struct slices *slices, struct thread_slices *thread,
                        struct store_event *sleep)
{
    struct window window = slices->window;
    uint64_t start_ns = window_clip(window, sleep).start_ns;
    uint64_t jitter_ns = JITTER_INTERVALS * slices->interval_ns;
    uint64_t next_ns = UINT64_MAX, seen_until_ns = 0;

    vec_each (slice, &thread->list) {
        bool later = slice->start_ns + window.origin_ns > window.from_ns
                         ? slice->start_ns >= start_ns
                         : thread->straddler_ns >= sleep->time_ns;
        if (later) {
            next_ns = MIN(next_ns, slice->start_ns);
            seen_until_ns = MAX(seen_until_ns, slice->start_ns + slice->duration_ns);
        }
    }
    /* The last sample before a sleep may be placed just inside it, which is no waking. */
    if (seen_until_ns + window.origin_ns > sleep->time_ns + jitter_ns && seen_until_ns) {
        sleep->duration_ns = MIN(sleep->duration_ns, next_ns + window.origin_ns - sleep->time_ns);
        sleep->open = false;
    }
    add(slices, thread, sleep);
}

static int latest_first(const void *left, const void *right)
{
    const struct store_event *a = left, *b = right;
    return a->time_ns != b->time_ns ? MODEL_ORDER(b->time_ns, a->time_ns)
                                    : MODEL_ORDER(b->duration_ns, a->duration_ns);
}

/* Cuts each sleep where its peer changed. Both lists are in order. */
static void apply_handovers(struct thread_slices *thread)
{
    const struct model_slice *next = thread->handovers.items, *end = next + thread->handovers.count;
    struct model_slices cut = {0};

    vec_each (slice, &thread->list) {
        uint64_t end_ns = slice->start_ns + slice->duration_ns;
        for (; slice->cause && next < end && next->start_ns < end_ns; next++) {
            if (next->start_ns < slice->start_ns || next->stack != slice->stack)
                continue;
            slice->duration_ns = next->start_ns - slice->start_ns;
            if (slice->duration_ns)
                vec_push(&cut, *slice);
            *slice = *next;
            slice->duration_ns = end_ns - slice->start_ns;
        }
        vec_push(&cut, *slice);
    }
    vec_free(&thread->list);
    thread->list = cut;
    thread->unsorted = true;
}

void slices_finish(struct slices *slices)
{
    vec_each (thread, &slices->threads) {
        vec_sort(&thread->open_sleeps, latest_first);
        vec_each (sleep, &thread->open_sleeps)
            close_sleep(slices, thread, sleep);
        sort(thread);
        vec_sort(&thread->handovers, by_start);
        if (thread->handovers.count)
            apply_handovers(thread);
        sort(thread);
    }
    if (slices->grain_ns > slices->interval_ns)
        round_to_grain(slices);
}

struct model_slices slices_take(struct slices *slices, struct thread_id id)
{
    struct thread_slices *thread = thread_id_item(&slices->threads, id);
    struct model_slices list = thread->list;

    thread->list = (struct model_slices){0};
    return list;
}

void slices_free(struct slices *slices)
{
    vec_each (thread, &slices->threads) {
        vec_free(&thread->list);
        vec_free(&thread->handovers);
        vec_free(&thread->open_sleeps);
    }
    vec_free(&slices->threads);
}
