/* Turns runs, zones, instants and lock waits into markers. */
#include <string.h>

#include "daemon/model/loader.h"

/* The share of a piece's figure that lies in the window. */
static uint64_t share(uint64_t whole, struct clipped span, const struct store_event *event)
{
    if (span.duration_ns == event->duration_ns)
        return whole;
    return (uint64_t)((__uint128_t)whole * span.duration_ns / event->duration_ns);
}

static void end_run(struct loader *loader, struct strand *strand)
{
    if (strand->run.duration_ns)
        thinning_offer(loader, strand, strand->run);
    strand->run = (struct model_marker){.kind = MODEL_RUNNING};
}

static void add_piece(struct loader *loader, struct strand *strand, struct clipped span,
                      const struct store_event *event)
{
    struct model_marker *run = &strand->run;
    uint64_t end_ns = span.start_ns + span.duration_ns;

    if (!event->values[STORE_RUN_CONTINUES] || !run->duration_ns || end_ns < run->start_ns) {
        end_run(loader, strand);
        run->start_ns = span.start_ns;
    }
    run->duration_ns = MAX(run->duration_ns, end_ns - run->start_ns);
    run->run.cpu_ns += share(event->values[STORE_RUN_CPU_NS], span, event);
    run->run.slept_ns += share(event->values[STORE_RUN_SLEPT_NS], span, event);
    run->run.sleeps += share(event->values[STORE_RUN_SLEEPS], span, event);
}

static void describe_zone(struct model_marker *marker, const struct store_event *event)
{
    marker->kind = event->type == STORE_ZONE ? MODEL_ZONE : MODEL_INSTANT;
    marker->name = event->texts[STORE_ZONE_NAME];
    marker->zone.category = event->texts[STORE_ZONE_CATEGORY];
    marker->zone.file = event->texts[STORE_ZONE_FILE];
    marker->zone.message = event->texts[STORE_ZONE_MESSAGE];
    marker->zone.line = (uint32_t)event->values[STORE_ZONE_LINE];
    marker->zone.color = (uint32_t)event->values[STORE_ZONE_COLOR];
    marker->zone.detail = NULL;
    marker->open |= event->values[STORE_ZONE_UNFINISHED] != 0;
    if (!event->values[STORE_ZONE_ASKED] || marker->open)
        return;

    struct model_zone_detail *detail = marker->zone.detail = memory_new(sizeof *detail);
    detail->asked = (uint16_t)event->values[STORE_ZONE_ASKED];
    detail->measured = (uint16_t)event->values[STORE_ZONE_MEASURED];
    memcpy(detail->counters, &event->values[STORE_ZONE_COUNTERS], sizeof detail->counters);
}

static void describe_wait(struct model_marker *marker, const struct store_event *event)
{
    marker->kind = MODEL_LOCK_WAIT;
    marker->name = event->texts[STORE_LOCK_NAME];
    marker->lock.address = event->values[STORE_LOCK_ADDRESS];
    marker->lock.holder = (uint32_t)event->values[STORE_LOCK_HOLDER];
    marker->lock.uncontended = event->values[STORE_LOCK_UNCONTENDED];
    marker->open |= event->values[STORE_LOCK_UNFINISHED] != 0;
}

void markers_add(struct loader *loader, const struct store_event *event)
{
    struct clipped span = loader_clip(loader, event);
    if (span.outside)
        return;

    struct strand *strand = loader_strand(loader, event);
    if (event->type == STORE_RUN) {
        add_piece(loader, strand, span, event);
        return;
    }
    struct model_marker marker = {.start_ns = span.start_ns,
                                  .duration_ns = span.duration_ns,
                                  .stack = event->stack,
                                  .open = event->open};
    if (event->type == STORE_LOCK_WAIT)
        describe_wait(&marker, event);
    else
        describe_zone(&marker, event);
    totals_add(strand, &marker, event->type == STORE_ZONE && event->values[STORE_ZONE_RECURSIVE]);
    thinning_offer(loader, strand, marker);
}

static int outer_first(const void *left, const void *right)
{
    const struct model_marker *a = left, *b = right;
    return a->start_ns != b->start_ns ? MODEL_ORDER(a->start_ns, b->start_ns)
                                      : MODEL_ORDER(b->duration_ns, a->duration_ns);
}

void markers_finish(struct loader *loader)
{
    vec_each (strand, &loader->strands)
        end_run(loader, *strand);
    vec_each (strand, &loader->strands)
        vec_sort(&(*strand)->thread.markers, outer_first);
}

void markers_release(struct model_marker *marker)
{
    if (marker->kind == MODEL_ZONE || marker->kind == MODEL_INSTANT)
        free(marker->zone.detail);
}

void markers_free(struct model_thread *thread)
{
    vec_each (marker, &thread->markers)
        markers_release(marker);
    vec_free(&thread->markers);
}
