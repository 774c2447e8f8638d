/* Chooses how much stack the kernel copies with a sample. */
#include "client/engines/perf/copy_size.h"

#include "client/os/arithmetic.h"

enum {
    UNIT_BYTES = 1024,
    SAMPLES_TO_SHRINK = 512,
    /* Each setback may cut the stacks of one step, so the next try waits this much longer. */
    PATIENCE_BITS = 3,
    SETBACKS_MAX = 4,
};

void perf_copy_size_see(struct perf_copy_size *size, uint32_t stack_bytes)
{
    size->samples++;
    size->deepest_bytes = (uint32_t)most(size->deepest_bytes, stack_bytes);
}

uint32_t perf_copy_size_choose(struct perf_copy_size *size, uint32_t bytes, uint32_t full_bytes)
{
    uint32_t enough =
        ((size->deepest_bytes + size->deepest_bytes / 8) / UNIT_BYTES + 2) * UNIT_BYTES;

    if (bytes < full_bytes) {
        if (size->deepest_bytes < bytes - UNIT_BYTES / 4)
            return bytes;
        *size = (struct perf_copy_size){.setbacks = size->setbacks + 1};
        return full_bytes;
    }
    if (size->setbacks == SETBACKS_MAX || size->samples < (uint64_t)SAMPLES_TO_SHRINK
                                                              << (PATIENCE_BITS * size->setbacks))
        return bytes;
    *size = (struct perf_copy_size){.setbacks = size->setbacks};
    return enough <= full_bytes - full_bytes / 4 ? enough : bytes;
}
