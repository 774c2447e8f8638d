/* Gives each node of the call tree one state, as its colour. */
#include "daemon/export/colors.h"

#include "daemon/base/memory.h"

/* The callers of a lock are red too while this much of their time is that wait. */
#define LOCKED_SHARE 0.9

struct node {
    uint64_t self_ns[WIRE_STATE_COUNT];
    uint64_t total_ns, lock_ns; /* with what it calls */
};

void colors_add_frames(struct colors *colors, struct model *model)
{
    static const char *const labels[WIRE_STATE_COUNT] = {
        [WIRE_STATE_USER] = "[running]",        [WIRE_STATE_KERNEL] = STORE_LABEL_KERNEL,
        [WIRE_STATE_PREEMPTED] = "[preempted]", [WIRE_STATE_LOCK] = "[lock wait]",
        [WIRE_STATE_IDLE] = "[idle]",
    };
    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        colors->state_frames[state] = store_tables_label_frame(&model->tables, labels[state]);
}

/* Preemption is never a function's own doing, so it has no say in the colour. */
static enum wire_state color_of(const struct node *node, enum wire_state of_code)
{
    for (enum wire_state state = 0; state < WIRE_STATE_COUNT; state++)
        if (state != WIRE_STATE_PREEMPTED && node->self_ns[state] > node->total_ns / 2)
            return state;
    return (double)node->lock_ns > LOCKED_SHARE * (double)node->total_ns ? WIRE_STATE_LOCK
                                                                         : of_code;
}

static void add_thread(struct node *nodes, struct names *names, const struct model_thread *thread)
{
    vec_each (slice, &thread->slices) {
        struct node *node = &nodes[names_path_of(names, slice->stack)];
        node->self_ns[slice->state] += slice->duration_ns;
        node->total_ns += slice->state == WIRE_STATE_PREEMPTED ? 0 : slice->duration_ns;
        node->lock_ns += slice->state == WIRE_STATE_LOCK ? slice->duration_ns : 0;
    }
}

void colors_choose(struct colors *colors, struct names *names)
{
    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        names_add_plain(names, colors->state_frames[state]);
    names_path_of(names, 0);
    struct node *nodes = memory_new(names->paths.count * sizeof *nodes);

    vec_each (process, &names->model->processes)
        vec_each (thread, &process->threads)
            add_thread(nodes, names, thread);
    colors->of_path = memory_new(names->paths.count);
    /* Callers have lower numbers than what they call. */
    for (uint32_t at = (uint32_t)names->paths.count; at-- > 1;) {
        struct names_path path = names_path(names, at);
        uint32_t frame = names->functions.items[path.function].frame;
        colors->of_path[at] = (uint8_t)color_of(&nodes[at], names_category(names->model, frame));
        nodes[path.parent].total_ns += nodes[at].total_ns;
        nodes[path.parent].lock_ns += nodes[at].lock_ns;
    }
    free(nodes);
}

void colors_free(struct colors *colors)
{
    free(colors->of_path);
}
