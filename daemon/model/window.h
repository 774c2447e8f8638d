/* The part of a recording that is being read, and arithmetic on spans of time. */
#ifndef PROFD_MODEL_WINDOW_H
#define PROFD_MODEL_WINDOW_H

#include <sys/param.h>

#include "daemon/store/reader.h"

/* For qsort: below 0 if a is the lesser. */
#define MODEL_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static inline double model_ms(uint64_t ns)
{
    return (double)ns / 1e6;
}

/* How much of a span lies between from_ns and to_ns. */
static inline uint64_t model_overlap_ns(uint64_t start_ns, uint64_t duration_ns, uint64_t from_ns,
                                        uint64_t to_ns)
{
    uint64_t end_ns = MIN(start_ns + duration_ns, to_ns);
    start_ns = MAX(start_ns, from_ns);
    return end_ns > start_ns ? end_ns - start_ns : 0;
}

/* On the log's clock. */
struct window {
    uint64_t origin_ns; /* the recording's start */
    uint64_t from_ns, to_ns;
};

/* An event's span, clipped to the window and counted from the recording's start. */
struct clipped {
    uint64_t start_ns, duration_ns;
    bool outside;
};

static inline struct clipped window_clip(struct window window, const struct store_event *event)
{
    uint64_t start_ns = MIN(MAX(event->time_ns, window.from_ns), window.to_ns);
    uint64_t duration_ns =
        model_overlap_ns(event->time_ns, event->duration_ns, window.from_ns, window.to_ns);
    return (struct clipped){start_ns - window.origin_ns, duration_ns,
                            event->duration_ns ? !duration_ns : start_ns != event->time_ns};
}

/* The share of one of an event's figures that lies in the window. */
static inline uint64_t window_share(uint64_t figure, struct clipped span,
                                    const struct store_event *event)
{
    if (span.duration_ns >= event->duration_ns)
        return span.outside ? 0 : figure;
    return (uint64_t)((__uint128_t)figure * span.duration_ns / event->duration_ns);
}

#endif
