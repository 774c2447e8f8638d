/* Works out the quality figures of a window. */
#include "daemon/model/figures.h"

#include <string.h>

/* Callers have lower numbers than what they call, so one pass serves for all stacks. */
static uint8_t truncation_of(struct figures *figures, uint32_t stack)
{
    const struct store_tables *tables = figures->tables;

    while (figures->truncations.count <= stack) {
        struct store_stack_row row = tables->stacks.items[figures->truncations.count];
        struct store_frame_row frame = tables->frames.items[row.frame];
        struct store_origin_row origin = tables->origins.items[frame.origin];
        uint8_t truncation = row.parent ? figures->truncations.items[row.parent] : 0;
        if (!row.parent && origin.kind == STORE_FRAME_LABEL &&
            strcmp(store_tables_text(tables, origin.name), STORE_LABEL_TRUNCATED) == 0)
            truncation = 1 + (frame.address < TRUNCATION_COUNT ? (uint8_t)frame.address : 0);
        vec_push(&figures->truncations, truncation);
    }
    return figures->truncations.items[stack];
}

static void count(struct figures_part *part, uint64_t inside, uint64_t all)
{
    part->inside += inside;
    part->all += all;
}

static void add_slice(struct figures *figures, const struct store_event *slice)
{
    struct quality *quality = figures->quality;
    uint64_t ns = window_clip(figures->window, slice).duration_ns;
    uint64_t state = slice->values[STORE_SLICE_STATE], kind = slice->values[STORE_SLICE_KIND];
    uint8_t truncation = truncation_of(figures, slice->stack);

    if (kind == STORE_SLICE_SAMPLE) {
        bool inside = !window_clip(figures->counted, slice).outside;
        count(&figures->samples, inside, 1);
        count(&figures->cuts, inside && truncation, truncation != 0);
    }
    if (ns && truncation && kind != STORE_SLICE_FILL)
        quality->truncations[truncation - 1]++;
    if (!ns || (state != WIRE_STATE_USER && state != WIRE_STATE_KERNEL))
        return;
    quality->running_ns += ns;
    if (!slice->stack || slice->stack == figures->not_sampled_stack ||
        slice->stack == figures->lost_stack) {
        quality->unsampled_ns += ns;
    } else if (kind == STORE_SLICE_SAMPLE) {
        quality->running_samples++;
        quality->sampled_ns += ns;
    }
}

/* What the records do not account for goes by time. Rounding up keeps a loss from vanishing. */
static uint64_t share(uint64_t figure, struct figures_part known, struct figures_part time)
{
    if (known.all >= figure)
        return figure ? (uint64_t)((__uint128_t)figure * known.inside / known.all) : 0;
    return known.inside +
           (uint64_t)(((__uint128_t)(figure - known.all) * time.inside + time.all - 1) / time.all);
}

static void end_period(struct figures *figures, const struct store_event *event)
{
    struct quality *quality = figures->quality;
    struct store_event period = {.time_ns = MIN(figures->since_ns, event->time_ns)};
    struct figures_part known[STORE_QUALITY_COUNT] = {
        [STORE_QUALITY_SAMPLES] = figures->samples,
        [STORE_QUALITY_STACKS_CUT] = figures->cuts,
        [STORE_QUALITY_TRUE_CPU_US] = {figures->cpu_ns.inside / 1000, figures->cpu_ns.all / 1000},
    };

    period.duration_ns = event->time_ns - period.time_ns;
    struct figures_part time = {.all = MAX(period.duration_ns, 1)};
    time.inside = window_share(time.all, window_clip(figures->counted, &period), &period);
    for (size_t i = 0; i < STORE_QUALITY_COUNT; i++)
        quality->figures[i] += share(event->values[i], known[i], time);
    quality->default_rate |= event->values[STORE_QUALITY_DEFAULT_RATE] != 0;
    quality_add_engine(quality,
                       store_tables_text(figures->tables, event->texts[STORE_QUALITY_ENGINE]));
    figures->since_ns = MAX(figures->since_ns, event->time_ns);
    figures->samples = figures->cuts = figures->cpu_ns = (struct figures_part){0};
}

void figures_add(struct figures *figures, const struct store_event *event)
{
    if (event->type == STORE_SLICE) {
        add_slice(figures, event);
    } else if (event->type == STORE_RUN) {
        uint64_t cpu_ns = event->values[STORE_RUN_CPU_NS];
        count(&figures->cpu_ns, window_share(cpu_ns, window_clip(figures->counted, event), event),
              cpu_ns);
    } else if (event->type == STORE_QUALITY) {
        end_period(figures, event);
    } else if (event->type == STORE_DEADLOCK) {
        figures->quality->deadlocked |= !window_clip(figures->window, event).outside;
    }
}

void figures_free(struct figures *figures)
{
    vec_free(&figures->truncations);
}
