/* Gives a process's unknown frames the names that its JIT wrote down afterwards. */
#include "daemon/model/loader.h"

struct renaming {
    struct store_tables *tables;
    const struct map *names;
    struct map done; /* old stack to new */
    VEC(uint32_t) path;
};

static uint32_t renamed_frame(struct renaming *renaming, uint32_t frame)
{
    struct store_tables *tables = renaming->tables;
    struct store_frame_row row = tables->frames.items[frame];
    uint32_t name = (uint32_t)map_get(renaming->names, row.address);

    if (!name || tables->origins.items[row.origin].kind != STORE_FRAME_UNKNOWN)
        return frame;
    row.origin =
        store_tables_add_origin(tables, (struct store_origin_row){STORE_FRAME_JIT, name, 0});
    row.address = 0;
    return store_tables_add_frame(tables, row);
}

static uint32_t renamed_stack(struct renaming *renaming, uint32_t stack)
{
    struct store_tables *tables = renaming->tables;
    uint32_t result = 0;

    for (; stack && !(result = (uint32_t)map_get(&renaming->done, stack));
         stack = tables->stacks.items[stack].parent)
        vec_push(&renaming->path, stack);
    while (renaming->path.count) {
        stack = renaming->path.items[--renaming->path.count];
        uint32_t frame = renamed_frame(renaming, tables->stacks.items[stack].frame);
        result = store_tables_add_stack(tables, (struct store_stack_row){result, frame});
        map_put(&renaming->done, stack, result);
    }
    return result;
}

void late_names_apply(struct store_tables *tables, const struct map *names,
                      struct model_process *process)
{
    struct renaming renaming = {.tables = tables, .names = names};

    if (!names->count)
        return;
    vec_each (thread, &process->threads) {
        vec_each (slice, &thread->slices)
            slice->stack = renamed_stack(&renaming, slice->stack);
        vec_each (marker, &thread->markers)
            marker->stack = renamed_stack(&renaming, marker->stack);
    }
    map_free(&renaming.done);
    vec_free(&renaming.path);
}
