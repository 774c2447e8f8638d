/* Collects each thread's slices in order, within a bound on memory. */
#include "daemon/model/loader.h"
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
static void insert(struct strand *strand, struct model_slice slice)
{
    struct model_slices *slices = &strand->thread.slices;
    struct model_slice *at = vec_push(slices, slice);

    for (size_t moves = 0; at > slices->items && at[-1].start_ns > slice.start_ns; at--) {
        if (++moves > INSERTION_REACH) {
            strand->unsorted = true;
            break;
        }
        *at = at[-1];
    }
    *at = slice;
}

static void sort(struct strand *strand)
{
    if (strand->unsorted)
        vec_sort(&strand->thread.slices, by_start);
    strand->unsorted = false;
}

static void round_to_grain(struct loader *loader)
{
    uint64_t grain_ns = loader->model->grain_ns;
    uint32_t seed = (uint32_t)loader->events;

    loader->slice_count = 0;
    vec_each (strand, &loader->strands) {
        struct model_slices *slices = &(*strand)->thread.slices;
        struct rounding rounding;
        size_t kept = 0;

        sort(*strand);
        rounding_begin(&rounding, slices, grain_ns, seed++);
        vec_each (slice, slices) {
            slice->duration_ns = rounding_next(&rounding, slice) * grain_ns;
            if (slice->duration_ns)
                slices->items[kept++] = *slice;
        }
        rounding_end(&rounding);
        loader->slice_count += kept;
        slices->count = slices->capacity = kept;
        slices->items = memory_resize(slices->items, kept, sizeof *slices->items);
    }
}

static void coarsen(struct loader *loader)
{
    struct model *model = loader->model;

    if (model->grain_ns > model->quality.interval_ns)
        round_to_grain(loader);
    while (loader->slice_count > loader->options.max_slices * 3 / 4 &&
           model->grain_ns < UINT64_MAX / 4) {
        model->grain_ns *= 2;
        round_to_grain(loader);
    }
}

static void count_running(struct loader *loader, const struct store_event *event,
                          const struct model_slice *slice)
{
    struct quality *quality = &loader->model->quality;

    quality->running_ns += slice->duration_ns;
    if (slice->stack == loader->not_sampled_stack || slice->stack == loader->lost_stack) {
        quality->unsampled_ns += slice->duration_ns;
    } else if (event->values[STORE_SLICE_KIND] == STORE_SLICE_SAMPLE) {
        quality->running_samples++;
        quality->sampled_ns += slice->duration_ns;
    }
}

static void add(struct loader *loader, const struct store_event *event)
{
    struct clipped span = loader_clip(loader, event);
    struct model_slice slice = {span.start_ns, span.duration_ns,
                                event->stack ? event->stack : loader->not_sampled_stack,
                                (uint8_t)event->values[STORE_SLICE_STATE]};

    if (!span.duration_ns)
        return;
    if (model_state_is_running(slice.state))
        count_running(loader, event, &slice);
    if (loader->figures_only)
        return;

    struct strand *strand = loader_strand(loader, event);
    if (event->time_ns <= loader->window.from_ns)
        strand->straddler_ns = MAX(strand->straddler_ns, event->time_ns);
    insert(strand, slice);
    if (event->values[STORE_SLICE_KIND] == STORE_SLICE_SUSPENDED)
        thinning_offer(loader, strand,
                       (struct model_marker){.start_ns = span.start_ns,
                                             .duration_ns = span.duration_ns,
                                             .stack = slice.stack,
                                             .kind = MODEL_SUSPENDED,
                                             .open = event->open});
    if (++loader->slice_count > loader->options.max_slices)
        coarsen(loader);
}

void slices_add(struct loader *loader, const struct store_event *event)
{
    if (event->values[STORE_SLICE_STATE] >= WIRE_STATE_COUNT)
        return;
    if (!event->open) {
        add(loader, event);
    } else if (!loader->figures_only) {
        struct strand *strand = loader_strand(loader, event);
        vec_push(&strand->sleeps, *event);
    }
}

/* A sleep whose end was never recorded lasts until its thread is next seen. */
static void close_sleep(struct loader *loader, struct strand *strand, struct store_event *sleep)
{
    const struct model *model = loader->model;
    uint64_t start_ns = loader_clip(loader, sleep).start_ns;
    uint64_t jitter_ns = JITTER_INTERVALS * model->quality.interval_ns;
    uint64_t next_ns = UINT64_MAX, seen_until_ns = 0;

    vec_each (slice, &strand->thread.slices) {
        bool later = slice->start_ns > model->from_ns ? slice->start_ns >= start_ns
                                                      : strand->straddler_ns >= sleep->time_ns;
        if (later) {
            next_ns = MIN(next_ns, slice->start_ns);
            seen_until_ns = MAX(seen_until_ns, slice->start_ns + slice->duration_ns);
        }
    }
    /* The last sample before a sleep may be placed just inside it, which is no waking. */
    if (seen_until_ns + model->meta.start_ns > sleep->time_ns + jitter_ns && seen_until_ns) {
        sleep->duration_ns =
            MIN(sleep->duration_ns, next_ns + model->meta.start_ns - sleep->time_ns);
        sleep->open = false;
    }
    add(loader, sleep);
}

static int latest_first(const void *left, const void *right)
{
    const struct store_event *a = left, *b = right;
    return a->time_ns != b->time_ns ? MODEL_ORDER(b->time_ns, a->time_ns)
                                    : MODEL_ORDER(b->duration_ns, a->duration_ns);
}

void slices_finish(struct loader *loader)
{
    vec_each (strand, &loader->strands) {
        vec_sort(&(*strand)->sleeps, latest_first);
        vec_each (sleep, &(*strand)->sleeps)
            close_sleep(loader, *strand, sleep);
        sort(*strand);
    }
    if (loader->model->grain_ns > loader->model->quality.interval_ns)
        round_to_grain(loader);
}
