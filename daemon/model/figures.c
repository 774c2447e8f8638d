/* Works out the quality figures of a window. */
#include "daemon/model/figures.h"

#include <string.h>

/* What a stack would be that had this frame alone. */
static struct figures_stack judge_frame(const struct store_tables *tables,
                                        struct store_frame_row frame)
{
    static const struct {
        const char *label;
        enum explanation explanation;
    } labels[] = {
        {STORE_LABEL_TRUNCATED, UNEXPLAINED_CUT},
        {STORE_LABEL_KERNEL, UNEXPLAINED_KERNEL},
        {STORE_LABEL_NOT_SAMPLED, UNEXPLAINED_NO_STACK},
        {STORE_LABEL_LOST, UNEXPLAINED_LOST},
    };
    struct store_origin_row origin = tables->origins.items[frame.origin];

    for (size_t i = 0; origin.kind == STORE_FRAME_LABEL && i < COUNT_OF(labels); i++) {
        if (strcmp(store_tables_text(tables, origin.name), labels[i].label) != 0)
            continue;
        if (labels[i].explanation == UNEXPLAINED_NO_STACK &&
            frame.address == STORE_ADDRESS_UNREAD_SCRIPT)
            return (struct figures_stack){UNEXPLAINED_SCRIPT, 0};
        return (struct figures_stack){(uint8_t)labels[i].explanation,
                                      frame.address < TRUNCATION_COUNT ? (uint8_t)frame.address
                                                                       : 0};
    }
    return (struct figures_stack){EXPLAINED, 0};
}

/* Callers have lower numbers than what they call, so one pass serves for all stacks. */
static struct figures_stack stack_of(struct figures *figures, uint32_t stack)
{
    const struct store_tables *tables = figures->tables;

    if (!stack)
        return (struct figures_stack){UNEXPLAINED_NO_STACK, 0};
    while (figures->stacks.count <= stack) {
        struct store_stack_row row = tables->stacks.items[figures->stacks.count];
        struct figures_stack own = judge_frame(tables, tables->frames.items[row.frame]);
        struct figures_stack known = row.parent ? figures->stacks.items[row.parent] : own;
        if (known.explanation == EXPLAINED && own.explanation == UNEXPLAINED_SCRIPT)
            known = own;
        vec_push(&figures->stacks, known);
    }
    return figures->stacks.items[stack];
}

static uint64_t code_key(uint32_t pid, uint64_t address)
{
    return address ^ (uint64_t)pid << 42;
}

static struct store_frame_row leaf_of(const struct figures *figures, uint32_t stack)
{
    return figures->tables->frames.items[figures->tables->stacks.items[stack].frame];
}

static bool has_no_origin(const struct figures *figures, struct store_frame_row frame)
{
    return figures->tables->origins.items[frame.origin].kind == STORE_FRAME_UNKNOWN;
}

/* A JIT may name its code only later. */
static bool is_in_unnamed_code(struct figures *figures, const struct store_event *slice,
                               uint64_t ns)
{
    struct store_frame_row leaf = leaf_of(figures, slice->stack);
    uint64_t key = code_key(slice->pid, leaf.address);

    if (!has_no_origin(figures, leaf) || map_get(&figures->late_names, key))
        return false;
    map_put(&figures->unnamed_ns, key, map_get(&figures->unnamed_ns, key) + ns);
    return true;
}

static void name_code(struct figures *figures, const struct store_event *name)
{
    uint64_t key = code_key(name->pid, name->values[STORE_LATE_NAME_ADDRESS]);
    uint64_t ns = map_get(&figures->unnamed_ns, key);

    map_put(&figures->late_names, key, 1);
    map_remove(&figures->unnamed_ns, key);
    figures->quality->cpu.ns[UNEXPLAINED_CODE] -= ns;
    figures->quality->cpu.ns[EXPLAINED] += ns;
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
    struct figures_stack stack = stack_of(figures, slice->stack);
    enum explanation explanation = stack.explanation;
    bool is_cut = explanation == UNEXPLAINED_CUT;

    if (kind == STORE_SLICE_SAMPLE) {
        bool inside = !window_clip(figures->counted, slice).outside;
        count(&figures->samples, inside, 1);
        count(&figures->cuts, inside && is_cut, is_cut);
    }
    if (!ns)
        return;
    /* Generated code may keep any value in the frame pointer, and that may point past the copy. */
    if (stack.truncation == TRUNCATION_SHORT_COPY &&
        has_no_origin(figures, leaf_of(figures, slice->stack)))
        stack.truncation = TRUNCATION_NO_CALLER;
    if (is_cut && kind != STORE_SLICE_FILL)
        quality->truncations[stack.truncation]++;
    if (state != WIRE_STATE_USER && state != WIRE_STATE_KERNEL) {
        bool is_brief = slice->values[STORE_SLICE_POOLED] || state == WIRE_STATE_PREEMPTED;
        quality->wait.ns[explanation == UNEXPLAINED_NO_STACK && is_brief ? UNEXPLAINED_TOO_BRIEF
                                                                         : explanation] += ns;
        return;
    }
    if (explanation == EXPLAINED && is_in_unnamed_code(figures, slice, ns))
        explanation = UNEXPLAINED_CODE;
    quality->cpu.ns[explanation] += ns;
    if (kind == STORE_SLICE_SAMPLE && explanation != UNEXPLAINED_NO_STACK &&
        explanation != UNEXPLAINED_LOST) {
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
    } else if (event->type == STORE_LATE_NAME) {
        name_code(figures, event);
    } else if (event->type == STORE_DEADLOCK) {
        figures->quality->deadlocked |= !window_clip(figures->window, event).outside;
    }
}

void figures_free(struct figures *figures)
{
    vec_free(&figures->stacks);
    map_free(&figures->unnamed_ns);
    map_free(&figures->late_names);
}
