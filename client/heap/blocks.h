/*
 * The addresses of the sampled blocks that are live. It takes no lock, so it is safe across fork
 * and in a signal handler: only a block's owner adds or removes its address.
 */
#ifndef PROFD_HEAP_BLOCKS_H
#define PROFD_HEAP_BLOCKS_H

#include <stdbool.h>
#include <stdint.h>

/* How many of them have each value of 16 bits of the address. A count that is full stays so. */
extern __attribute__((visibility("hidden"))) uint8_t heap_blocks_filter[1 << 16];

static inline uint8_t *heap_blocks_count_of(uint64_t address)
{
    return &heap_blocks_filter[(uint16_t)(address >> 4)];
}

/* All that nearly every free has to ask. */
static inline bool heap_blocks_may_have(uint64_t address)
{
    return __builtin_expect(__atomic_load_n(heap_blocks_count_of(address), __ATOMIC_RELAXED), 0);
}

/* False if there is no memory. */
bool heap_blocks_add(uint64_t address);
/* False if it was not there. */
bool heap_blocks_remove(uint64_t address);

/* Calls `visit` for each that lies in the range, which may remove it. */
void heap_blocks_each(uint64_t start, uint64_t size, void (*visit)(uint64_t address));

#endif
