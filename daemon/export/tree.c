/* The viewer's frame and stack tables, holding only what rows and markers ask for. */
#include "daemon/export/tree.h"

/* In place of a state: the stack of a marker, or of a caller. */
#define CALLER WIRE_STATE_COUNT

static uint32_t frame_index(struct tree *tree, struct tree_frame frame)
{
    uint64_t key = tally_key(frame.frame, frame.category,
                             (uint32_t)frame.wait << 9 | (uint32_t)frame.depth << 1 | frame.leaf);
    uint64_t number = map_get(&tree->frame_of, key);
    if (!number) {
        vec_push(&tree->frames, frame);
        map_put(&tree->frame_of, key, number = tree->frames.count);
    }
    return (uint32_t)number - 1;
}

static uint32_t add(struct tree *tree, uint32_t prefix, uint32_t stack, unsigned state,
                    uint8_t wait)
{
    uint32_t frame = tree->model->tables.stacks.items[stack].frame;
    uint32_t depth = tree->names ? tree->names->frames[frame].depth : 1;

    for (uint32_t i = 0; i < depth; i++) {
        bool leaf = state != CALLER && i + 1 == depth;
        uint8_t category = leaf ? (uint8_t)state : (uint8_t)names_category(tree->model, frame);
        uint32_t index =
            frame_index(tree, (struct tree_frame){frame, (uint8_t)i, category, leaf ? wait : 0,
                                                  leaf && !tree->names});
        vec_push(&tree->stacks, (struct tree_stack){prefix, index});
        prefix = (uint32_t)tree->stacks.count;
    }
    map_put(&tree->stack_of, tally_key(stack, state, wait), prefix);
    return prefix;
}

static uint32_t known(const struct tree *tree, uint32_t stack, unsigned state, uint8_t wait)
{
    return (uint32_t)map_get(&tree->stack_of, tally_key(stack, state, wait));
}

static uint32_t number_of(struct tree *tree, uint32_t stack, unsigned state, uint8_t wait)
{
    const struct store_stack_row *stacks = tree->model->tables.stacks.items;
    uint32_t number = stack ? known(tree, stack, state, wait) : 0;

    if (number || !stack)
        return number;
    for (uint32_t at = stacks[stack].parent; at && !(number = known(tree, at, CALLER, 0));
         at = stacks[at].parent)
        vec_push(&tree->path, at);
    while (tree->path.count)
        number = add(tree, number, tree->path.items[--tree->path.count], CALLER, 0);
    return add(tree, number, stack, state, wait);
}

uint32_t tree_row_stack(struct tree *tree, const struct row *row)
{
    return number_of(tree, row->stack, row->state, row->wait);
}

uint32_t tree_marker_stack(struct tree *tree, uint32_t stack)
{
    return number_of(tree, stack, CALLER, 0);
}

void tree_clear(struct tree *tree)
{
    vec_free(&tree->frames);
    vec_free(&tree->stacks);
    vec_free(&tree->path);
    map_free(&tree->frame_of);
    map_free(&tree->stack_of);
}
