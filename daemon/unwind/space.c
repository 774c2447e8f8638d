/* The executable mappings of one process, sorted and without overlap. */
#include "daemon/unwind/space.h"

#include <errno.h>
#include <string.h>

#include "daemon/base/sorted.h"
#include "daemon/base/vec.h"

struct space {
    VEC(struct space_mapping) mappings;
    size_t last_found;
    space_trampoline_test *is_trampoline;
    void *context;
};

struct space *space_new(void)
{
    return memory_new(sizeof(struct space));
}

struct space *space_copy_new(const struct space *space)
{
    struct space *copy = space_new();
    vec_each (mapping, &space->mappings)
        binary_retain(vec_push(&copy->mappings, *mapping)->binary);
    return copy;
}

void space_free(struct space *space)
{
    if (!space)
        return;
    vec_each (mapping, &space->mappings)
        binary_release(mapping->binary);
    vec_free(&space->mappings);
    free(space);
}

int space_add(struct space *space, const struct space_mapping *mapping)
{
    if (mapping->start >= mapping->end)
        return -EINVAL;
    struct space_mapping pieces[3], *items = space->mappings.items;
    size_t first = sorted_rank(&space->mappings, mapping->start), count = 0;
    size_t end = sorted_rank(&space->mappings, mapping->end - 1);

    if (first && items[first - 1].end > mapping->start)
        first--;
    if (first < end && items[first].start < mapping->start) {
        pieces[count] = items[first];
        pieces[count++].end = mapping->start;
    }
    pieces[count++] = *mapping;
    if (first < end && items[end - 1].end > mapping->end) {
        pieces[count] = items[end - 1];
        pieces[count++].start = mapping->end;
    }
    size_t after = space->mappings.count - end;
    if (first + count + after > SPACE_MAPPINGS_MAX)
        return -E2BIG;

    for (size_t i = 0; i < count; i++)
        binary_retain(pieces[i].binary);
    for (size_t i = first; i < end; i++)
        binary_release(items[i].binary);
    items = vec_reserve(&space->mappings, count);
    memmove(items + first + count, items + end, after * sizeof *items);
    memcpy(items + first, pieces, count * sizeof *items);
    space->mappings.count = first + count + after;
    return 0;
}

void space_set_trampoline_test(struct space *space, space_trampoline_test *test, void *context)
{
    space->is_trampoline = test;
    space->context = context;
}

bool space_is_trampoline(const struct space *space, uint64_t address)
{
    return space->is_trampoline && space->is_trampoline(space->context, address);
}

const struct space_mapping *space_find(struct space *space, uint64_t address)
{
    const struct space_mapping *mapping;
    if (space->last_found < space->mappings.count) {
        mapping = &space->mappings.items[space->last_found];
        if (address >= mapping->start && address < mapping->end)
            return mapping;
    }
    mapping = sorted_floor(&space->mappings, address);
    if (!mapping || address >= mapping->end)
        return NULL;
    space->last_found = (size_t)(mapping - space->mappings.items);
    return mapping;
}

const struct space_mapping *space_find_below(const struct space *space, uint64_t address)
{
    return sorted_floor(&space->mappings, address);
}
