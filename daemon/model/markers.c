/* Collects each thread's markers, within a bound on memory. */
#include "daemon/model/markers.h"

#include <string.h>

static void halve(struct markers *markers)
{
    thinning_halve(&markers->thinning, markers->max_count);
    markers->kept = 0;
    vec_each (thread, &markers->threads) {
        size_t kept = 0;
        vec_each (marker, &thread->list) {
            if (thinning_keeps(&markers->thinning, marker, thread->tid))
                thread->list.items[kept++] = *marker;
            else
                free(marker->more_values);
        }
        markers->kept += thread->list.count = kept;
    }
}

/* Takes the marker, unless it is thinned away. */
static void offer(struct markers *markers, struct thread_markers *thread,
                  const struct model_marker *marker)
{
    markers->seen++;
    if (!thinning_keeps(&markers->thinning, marker, thread->tid)) {
        free(marker->more_values);
        return;
    }
    vec_push(&thread->list, *marker);
    markers->kept++;
    while (markers->kept > markers->max_count)
        halve(markers);
}

static void end_run(struct markers *markers, struct thread_markers *thread)
{
    if (thread->run.duration_ns)
        offer(markers, thread, &thread->run);
    thread->run = (struct model_marker){.type = STORE_RUN};
}

static void add_piece(struct markers *markers, struct thread_markers *thread, struct clipped span,
                      const struct store_event *event)
{
    static const unsigned summed[] = {STORE_RUN_CPU_NS, STORE_RUN_SLEPT_NS, STORE_RUN_SLEEPS};
    struct model_marker *run = &thread->run;
    uint64_t end_ns = span.start_ns + span.duration_ns;

    if (!event->values[STORE_RUN_CONTINUES] || !run->duration_ns || end_ns < run->start_ns) {
        end_run(markers, thread);
        run->start_ns = span.start_ns;
    }
    run->duration_ns = MAX(run->duration_ns, end_ns - run->start_ns);
    for (size_t i = 0; i < COUNT_OF(summed); i++)
        run->values[summed[i]] += window_share(event->values[summed[i]], span, event);
}

/* Keeps only what its kind shows. */
static void copy_fields(struct model_marker *marker, const struct store_event *event)
{
    const struct store_marker_kind *kind = model_marker_kind(marker);
    bool needs_more = false;

    memcpy(marker->values, event->values, sizeof marker->values);
    marker->texts[0] = kind->title ? 0 : event->texts[0];
    for (const struct store_marker_field *field = kind->fields; field->key; field++) {
        if (field->format == STORE_AS_TEXT || field->format == STORE_AS_LOCK_NAME)
            marker->texts[field->index] = event->texts[field->index];
        else if (field->format == STORE_AS_OPEN)
            marker->open |= field->index && event->values[field->index];
        else if (field->format == STORE_AS_COUNTERS || field->index >= COUNT_OF(marker->values))
            needs_more |= event->values[field->index] != 0;
    }
    if (needs_more)
        marker->more_values = memory_copy(event->values + COUNT_OF(marker->values),
                                          sizeof event->values - sizeof marker->values);
}

void markers_add(struct markers *markers, struct thread_id id, const struct store_event *event)
{
    struct clipped span = window_clip(markers->window, event);
    struct thread_markers *thread = thread_id_item(&markers->threads, id);
    struct model_marker marker = {.start_ns = span.start_ns,
                                  .duration_ns = span.duration_ns,
                                  .stack = event->stack,
                                  .type = (uint8_t)event->type,
                                  .open = event->open};

    thread->tid = id.tid;
    if (event->type == STORE_RUN) {
        add_piece(markers, thread, span, event);
    } else {
        copy_fields(&marker, event);
        offer(markers, thread, &marker);
    }
}

void markers_mark_texts(const struct markers *markers, struct texts *texts)
{
    vec_each (thread, &markers->threads)
        vec_each (marker, &thread->list)
            for (size_t i = 0; i < COUNT_OF(marker->texts); i++)
                texts_mark(texts, marker->texts[i]);
}

int markers_outer_first(const void *left, const void *right)
{
    const struct model_marker *a = left, *b = right;
    return a->start_ns != b->start_ns ? MODEL_ORDER(a->start_ns, b->start_ns)
                                      : MODEL_ORDER(b->duration_ns, a->duration_ns);
}

void markers_finish(struct markers *markers)
{
    vec_each (thread, &markers->threads)
        end_run(markers, thread);
    vec_each (thread, &markers->threads)
        vec_sort(&thread->list, markers_outer_first);
}

struct model_markers markers_take(struct markers *markers, struct thread_id id)
{
    struct thread_markers *thread = thread_id_item(&markers->threads, id);
    struct model_markers list = thread->list;

    thread->list = (struct model_markers){0};
    return list;
}

void markers_free(struct markers *markers)
{
    vec_each (thread, &markers->threads)
        model_markers_free(&thread->list);
    vec_free(&markers->threads);
    thinning_free(&markers->thinning);
}
