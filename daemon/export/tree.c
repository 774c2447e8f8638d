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

static uint32_t push(struct tree *tree, uint32_t prefix, struct tree_frame frame)
{
    uint32_t index = frame_index(tree, frame);
    vec_push(&tree->stacks, (struct tree_stack){prefix, index});
    return (uint32_t)tree->stacks.count;
}

static uint8_t color_of(const struct tree *tree, uint32_t stack, uint32_t calls_up)
{
    uint32_t path = names_path_of(tree->names, stack);

    while (calls_up--)
        path = names_path(tree->names, path).parent;
    return tree->colors->of_path[path];
}

/* Adds its innermost frame, and the calls that are inlined there. The last gets the wait. */
static uint32_t add_calls(struct tree *tree, uint32_t prefix, uint32_t stack, uint8_t wait)
{
    uint32_t frame = tree->model->tables.stacks.items[stack].frame;
    uint32_t depth = tree->names ? tree->names->frames[frame].depth : 1;

    for (uint32_t i = 0; i < depth; i++) {
        uint8_t category = tree->names ? color_of(tree, stack, depth - 1 - i)
                                       : (uint8_t)names_category(tree->model, frame);
        prefix =
            push(tree, prefix,
                 (struct tree_frame){frame, (uint8_t)i, category, i + 1 < depth ? 0 : wait, false});
    }
    return prefix;
}

uint32_t tree_marker_stack(struct tree *tree, uint32_t stack)
{
    uint32_t number = 0;

    for (uint32_t at = stack;
         at && !(number = (uint32_t)map_get(&tree->stack_of, tally_key(at, CALLER, 0)));
         at = tree->model->tables.stacks.items[at].parent)
        vec_push(&tree->path, at);
    while (tree->path.count) {
        uint32_t at = tree->path.items[--tree->path.count];
        map_put(&tree->stack_of, tally_key(at, CALLER, 0), number = add_calls(tree, number, at, 0));
    }
    return number;
}

static uint32_t add_row(struct tree *tree, const struct row *row)
{
    struct store_stack_row leaf = tree->model->tables.stacks.items[row->stack];

    if (!tree->names)
        return push(tree, tree_marker_stack(tree, leaf.parent),
                    (struct tree_frame){leaf.frame, 0, row->state, row->wait, true});
    if (color_of(tree, row->stack, 0) != row->state)
        return push(tree, tree_marker_stack(tree, row->stack),
                    (struct tree_frame){tree->colors->state_frames[row->state], 0, row->state,
                                        row->wait, false});
    return row->wait ? add_calls(tree, tree_marker_stack(tree, leaf.parent), row->stack, row->wait)
                     : tree_marker_stack(tree, row->stack);
}

uint32_t tree_row_stack(struct tree *tree, const struct row *row)
{
    uint64_t key = tally_key(row->stack, row->state, row->wait);
    uint32_t number = (uint32_t)map_get(&tree->stack_of, key);

    if (!number && row->stack)
        map_put(&tree->stack_of, key, number = add_row(tree, row));
    return number;
}

void tree_clear(struct tree *tree)
{
    vec_free(&tree->frames);
    vec_free(&tree->stacks);
    vec_free(&tree->path);
    map_free(&tree->frame_of);
    map_free(&tree->stack_of);
}
