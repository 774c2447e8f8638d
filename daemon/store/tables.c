/* The strings, frames and stacks that a replay meets. */
#include "daemon/store/tables.h"

#include <string.h>

void store_tables_begin(struct store_tables *tables)
{
    if (tables->stacks.count)
        return;
    intern_add(&tables->strings, "");
    vec_push(&tables->origins, (struct store_origin_row){.kind = STORE_FRAME_LABEL});
    vec_push(&tables->frames, (struct store_frame_row){0});
    vec_push(&tables->stacks, (struct store_stack_row){0});
}

/* Origins and frames are wider than a key: rows with equal keys take the keys that follow. */
uint32_t store_tables_add_origin(struct store_tables *tables, struct store_origin_row row)
{
    uint64_t key = (uint64_t)row.name << 32 | row.id;
    for (uint64_t found; (found = map_get(&tables->origin_numbers, key)); key++)
        if (memcmp(&tables->origins.items[found], &row, sizeof row) == 0)
            return (uint32_t)found;
    map_put(&tables->origin_numbers, key, tables->origins.count);
    vec_push(&tables->origins, row);
    return (uint32_t)tables->origins.count - 1;
}

static bool is_full(const struct store_tables *tables, size_t count)
{
    return count >= (tables->max_rows ? tables->max_rows : STORE_ROWS_DEFAULT);
}

/* Each gives 0 if the row is new and may not be added. */

static uint32_t number_frame(struct store_tables *tables, struct store_frame_row row, bool may_add)
{
    uint64_t key = row.address + row.origin * 0x9e3779b97f4a7c15ull;
    for (uint64_t found; (found = map_get(&tables->frame_numbers, key)); key++) {
        const struct store_frame_row *other = &tables->frames.items[found];
        if (other->origin == row.origin && other->address == row.address)
            return (uint32_t)found;
    }
    if (!may_add)
        return 0;
    map_put(&tables->frame_numbers, key, tables->frames.count);
    vec_push(&tables->frames, row);
    return (uint32_t)tables->frames.count - 1;
}

static uint32_t number_stack(struct store_tables *tables, struct store_stack_row row, bool may_add)
{
    uint64_t key = (uint64_t)row.parent << 32 | row.frame;
    uint64_t found = map_get(&tables->stack_numbers, key);
    if (found || !may_add)
        return (uint32_t)found;
    map_put(&tables->stack_numbers, key, tables->stacks.count);
    vec_push(&tables->stacks, row);
    return (uint32_t)tables->stacks.count - 1;
}

uint32_t store_tables_label_frame(struct store_tables *tables, const char *label)
{
    struct store_origin_row origin = {.kind = STORE_FRAME_LABEL,
                                      .name = intern_add(&tables->strings, label)};
    return number_frame(
        tables, (struct store_frame_row){.origin = store_tables_add_origin(tables, origin)}, true);
}

uint32_t store_tables_label(struct store_tables *tables, uint32_t parent, const char *label)
{
    struct store_stack_row row = {parent, store_tables_label_frame(tables, label)};
    bool repeats = parent && tables->stacks.items[parent].frame == row.frame;
    return repeats ? parent : number_stack(tables, row, true);
}

uint32_t store_tables_add_frame(struct store_tables *tables, struct store_frame_row row)
{
    uint32_t frame = number_frame(tables, row, !is_full(tables, tables->frames.count));
    tables->overflowed |= !frame;
    return frame ? frame : store_tables_label_frame(tables, STORE_LABEL_OTHER);
}

uint32_t store_tables_add_stack(struct store_tables *tables, struct store_stack_row row)
{
    uint32_t stack = number_stack(tables, row, !is_full(tables, tables->stacks.count));
    tables->overflowed |= !stack;
    return stack ? stack : store_tables_label(tables, row.parent, STORE_LABEL_OTHER);
}

void store_tables_free(struct store_tables *tables)
{
    intern_free(&tables->strings);
    vec_free(&tables->origins);
    vec_free(&tables->frames);
    vec_free(&tables->stacks);
    map_free(&tables->origin_numbers);
    map_free(&tables->frame_numbers);
    map_free(&tables->stack_numbers);
}
