/*
 * The kernel copies as much stack as it is asked to, and takes a fault where the stack ends. At a
 * high rate that is much of what a sample costs, so the copy is kept near the deepest stack.
 */
#ifndef PROFD_ENGINES_PERF_COPY_SIZE_H
#define PROFD_ENGINES_PERF_COPY_SIZE_H

#include <stdint.h>

/* A zeroed one has seen nothing. */
struct perf_copy_size {
    uint64_t samples;       /* since the size was last chosen */
    uint32_t deepest_bytes; /* of those, or the whole copy for one that filled it */
    uint32_t setbacks;      /* how often a smaller copy proved too small */
};

void perf_copy_size_see(struct perf_copy_size *size, uint32_t stack_bytes);

/* The size for the samples to come. It is `full_bytes` again as soon as a stack nears its end. */
uint32_t perf_copy_size_choose(struct perf_copy_size *size, uint32_t bytes, uint32_t full_bytes);

#endif
