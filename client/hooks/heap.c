/* The public calls for a program's own pools and collectors. */
#include <stdlib.h>

#include "client/heap/heap.h"
#include "client/heap/sampling.h"
#include "client/include/profd.h"

__attribute__((constructor(102))) static void read_environment(void)
{
    const char *text = secure_getenv(HEAP_VARIABLE);
    uint32_t interval;

    if (text && !heap_parse_interval(text, &interval) && interval)
        heap_listen(interval);
}

static uint64_t address_of(const void *block)
{
    return block ? (uintptr_t)block | HEAP_POOL_BIT : 0;
}

void profd_heap_allocated(const void *block, size_t bytes)
{
    if (!heap_is_due(bytes))
        return;
    struct heap_pick pick = HEAP_PICK(bytes);
    heap_allocated(&pick, address_of(block));
}

void profd_heap_freed(const void *block)
{
    if (heap_blocks_may_have(address_of(block)))
        heap_freed(address_of(block));
}

void profd_heap_freed_range(const void *start, size_t bytes)
{
    heap_blocks_each((uintptr_t)start | HEAP_POOL_BIT, bytes, heap_freed);
}

void profd_heap_moved(const void *from, const void *to)
{
    if (to)
        heap_moved(address_of(from), address_of(to));
}
