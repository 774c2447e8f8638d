/*
 * Which frames of a running thread were surely there between two copies of them.
 *
 * From 3.11, frames lie side by side, so each copy is of nearly one moment, and a call that began
 * between the two shows in its caller's instruction.
 *
 * In 3.10 they lie all over the heap, and take longer to copy than a brief call lasts. But each
 * function keeps its frame from call to call, so the leaf, which is read at one instant, leads to
 * its callers as long as no link has changed. A link that changes so often that it could change and
 * change back is not believed, nor is one that has ever changed if the copying was held up.
 */
#include "client/scripts/python/agreement.h"

enum {
    /* A caller so far from the leaf may be read after the copies, if it stays the same. */
    LATE_DEPTH_LEAST = 32,
    READINGS_REMEMBERED = 128,
    CHANGES_PERCENT_MAX = 10,
    NO_INSTRUCTION = 1 << 30, /* past the end of any code */
};

static bool is_same_function(const struct python_frame *a, const struct python_frame *b)
{
    return a->address == b->address && a->code == b->code && a->globals == b->globals;
}

/* False if the link from that frame to its caller cannot be believed. */
static bool note_link(struct python_history *history, const struct python_frame *frame,
                      bool has_changed)
{
    struct python_link *link = &history->links[frame->address % PYTHON_LINK_SLOTS];

    if (link->frame != frame->address)
        *link = (struct python_link){.frame = frame->address, .caller = frame->previous};
    if (link->readings == READINGS_REMEMBERED) {
        link->readings /= 2;
        link->changes /= 2;
    }
    link->readings++;
    link->changes += has_changed;
    link->is_shared |= has_changed || link->caller != frame->previous;
    if (has_changed)
        script_plan_promote(&history->plan, frame->address);
    return 100 * link->changes <= CHANGES_PERCENT_MAX * link->readings &&
           !(link->is_shared && history->plan.was_stalled);
}

static bool are_links_steady(struct python_history *history, const struct python_stack *before,
                             const struct python_stack *after)
{
    bool are_steady = true;

    for (size_t i = 0; i < before->count && i < after->count; i++) {
        const struct python_frame *a = &before->frames[i], *b = &after->frames[i];
        bool has_changed = !is_same_function(a, b) || a->previous != b->previous;
        are_steady &= note_link(history, b, has_changed);
        if (has_changed)
            break;
    }
    return are_steady;
}

/* A generator that is not running has no caller. */
static bool has_root(const struct python_stack *stack)
{
    return !stack->count || stack->is_cut || !stack->frames[stack->count - 1].is_generator;
}

size_t python_count_agreed(const struct python_layout *layout, struct python_history *history,
                           const struct python_stack *before, struct python_stack *after)
{
    bool is_scattered = !layout->thread.chunk;
    size_t agreed = 0;

    if ((is_scattered && !are_links_steady(history, before, after)) || !has_root(after) ||
        ((before->is_cut || after->is_cut) &&
         before->frames[0].address != after->frames[0].address))
        return 0;
    while (agreed < before->count && agreed < after->count) {
        size_t depth = after->count - 1 - agreed;
        const struct python_frame *a = &before->frames[before->count - 1 - agreed];
        struct python_frame *b = &after->frames[depth];
        if (!is_same_function(a, b) || ((a->is_late || b->is_late) && depth < LATE_DEPTH_LEAST))
            break;
        agreed++;
        if (a->instruction == b->instruction || !depth)
            continue;
        if (!is_scattered)
            break;
        b->instruction = NO_INSTRUCTION;
    }
    return agreed;
}
