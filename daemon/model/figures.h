/*
 * Works out the quality figures of a window. The log has them by period, and a QUALITY record
 * counts what was appended since the one before. Where the window cuts a period, its figures are
 * shared out as its samples and runs are, and else by time.
 */
#ifndef PROFD_MODEL_FIGURES_H
#define PROFD_MODEL_FIGURES_H

#include "daemon/base/clock.h"
#include "daemon/base/map.h"
#include "daemon/model/quality.h"
#include "daemon/model/window.h"

/* So far beyond the window must the log be read, to meet both ends of those periods. */
#define FIGURES_REACH_NS (2 * CLOCK_SECOND)

struct figures_part {
    uint64_t inside, all;
};

/* What a stack's root says of it. */
struct figures_stack {
    uint8_t explanation, truncation;
};

struct figures {
    struct quality *quality;
    const struct store_tables *tables;
    struct window window;
    struct window counted; /* the same, but with no end where the recording has its own */
    uint32_t not_sampled_stack;
    VEC(struct figures_stack) stacks;
    struct map unnamed_ns, late_names; /* by process and address */

    /* Of the period so far. */
    uint64_t since_ns;
    struct figures_part samples, cuts, cpu_ns;
};

/* Give it every event within reach of the window. */
void figures_add(struct figures *figures, const struct store_event *event);
void figures_free(struct figures *figures);

#endif
