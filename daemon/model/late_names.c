/* Gives a process's unknown frames the names that its JIT wrote down afterwards. */
#include "daemon/model/late_names.h"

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

void late_names_add(struct late_names *names, uint32_t pid, uint64_t address, uint32_t name)
{
    struct map *addresses = map_get_pointer(&names->by_pid, pid);

    if (!addresses)
        map_put_pointer(&names->by_pid, pid, addresses = memory_new(sizeof *addresses));
    if (name)
        map_put(addresses, address, name);
}

void late_names_apply(const struct late_names *names, struct store_tables *tables,
                      struct model_process *process)
{
    struct renaming renaming = {.tables = tables,
                                .names = map_get_pointer(&names->by_pid, process->pid)};

    if (!renaming.names)
        return;
    vec_each (thread, &process->threads) {
        vec_each (slice, &thread->slices)
            slice->stack = renamed_stack(&renaming, slice->stack);
        vec_each (marker, &thread->markers)
            marker->stack = renamed_stack(&renaming, marker->stack);
        vec_each (site, &thread->heap)
            site->stack = renamed_stack(&renaming, site->stack);
    }
    map_free(&renaming.done);
    vec_free(&renaming.path);
}

void late_names_free(struct late_names *names)
{
    map_each (entry, &names->by_pid) {
        map_free(entry->pointer);
        free(entry->pointer);
    }
    map_free(&names->by_pid);
}
