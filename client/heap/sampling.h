/* Picks the allocations to sample, and follows those to their free. All of it keeps errno. */
#ifndef PROFD_HEAP_SAMPLING_H
#define PROFD_HEAP_SAMPLING_H

#include <stddef.h>

#include "client/heap/blocks.h"
#include "client/os/thread_local.h"
#include "schema/cpu.h"
#include "schema/heap.h"

/* The bytes that this thread may allocate before its next sample. */
extern __attribute__((visibility("hidden"))) OS_THREAD_LOCAL uint64_t heap_countdown;

/* All that nearly every allocation has to do. If true, heap_pick must follow. */
static inline bool heap_is_due(uint64_t bytes)
{
    return __builtin_expect(__builtin_sub_overflow(heap_countdown, bytes, &heap_countdown), 0);
}

struct heap_pick {
    uint64_t bytes;
    uint64_t interval; /* 0 if it is not to be sampled after all */
    uint64_t pc, sp, fp;
};

uint64_t heap_pick_interval(uint64_t bytes);

/* For a block that the caller of the function that uses this asks for. */
#define HEAP_PICK(size)                                                                            \
    ((struct heap_pick){.bytes = (size),                                                           \
                        .interval = heap_pick_interval(size),                                      \
                        .pc = (uintptr_t)__builtin_return_address(0) - CPU_INSTRUCTION_MIN,        \
                        .sp = (uintptr_t)__builtin_dwarf_cfa(),                                    \
                        .fp = *(uint64_t *)__builtin_frame_address(0)})

/* Takes 0 for an allocation that failed. */
void heap_allocated(const struct heap_pick *pick, uint64_t address);

/* Before the block is given back. It need not be a sampled one. */
void heap_freed(uint64_t address);

/* The same in two steps, around a call that may fail to give it back. */
struct heap_freeing {
    uint64_t address; /* 0 if it is not a sampled one */
    struct heap_header *ring;
    struct heap_record *record;
};
struct heap_freeing heap_begin_free(uint64_t address);
void heap_end_free(const struct heap_freeing *freeing, bool is_freed);

void heap_moved(uint64_t from, uint64_t to);

/* The calling thread draws its distance anew. */
void heap_sampling_restart_thread(void);
void heap_sampling_after_fork(void);

#endif
