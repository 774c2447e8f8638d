/*
 * Reads a runtime's data through the kernel, so that no pointer in it can do harm, or from copies
 * that were made before. Async-signal-safe, and keeps errno.
 */
#ifndef PROFD_SCRIPTS_MEMORY_H
#define PROFD_SCRIPTS_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "client/scripts/hash.h"

enum {
    SCRIPT_RANGES_MAX = 64,
    SCRIPT_KNOWN_SETS = 251,
    SCRIPT_PAGES_MAX = 64,
    SCRIPT_ARENA_BYTES = 384 << 10,
};

struct script_range {
    uint64_t address;
    uint32_t size;
};

struct script_memory {
    pid_t tid;
    bool is_frozen; /* it is the caller's own, and no thread can free an object until the end */
    size_t copy_count, miss_count, page_count, arena_used;
    struct script_copy {
        struct script_range range;
        bool was_used;
        const uint8_t *bytes;
    } copies[SCRIPT_RANGES_MAX];
    struct script_range misses[SCRIPT_RANGES_MAX]; /* the first reads that no copy could answer */
    uint64_t pages[SCRIPT_PAGES_MAX];              /* that hold a live object */
    struct script_keys known[SCRIPT_KNOWN_SETS];
    _Alignas(8) uint8_t arena[SCRIPT_ARENA_BYTES];
};

void script_memory_begin(struct script_memory *memory, pid_t tid);
void script_memory_add_copy(struct script_memory *memory, struct script_range range,
                            const void *bytes);

/* Notes that an address held a sound object. That outlasts the next begin. */
void script_memory_know(struct script_memory *memory, uint64_t address);

/* Notes that an address holds a live object, so its page stays while the memory is frozen. */
void script_memory_know_page(struct script_memory *memory, uint64_t address);

/* As script_read, but in place within such a page. */
size_t script_memory_read(const struct script_memory *memory, uint64_t address, void *bytes,
                          size_t size);

/* The bytes at an aligned address, valid until the next begin; or NULL. */
const uint8_t *script_memory_get(struct script_memory *memory, uint64_t address, size_t size);

/* Straight from the process. The first returns how many bytes; the second 0 if it cannot. */
size_t script_read(pid_t tid, uint64_t address, void *bytes, size_t size);
uint64_t script_read_word(pid_t tid, uint64_t address);

static inline uint64_t script_word(const uint8_t *bytes, size_t offset)
{
    uint64_t word;
    __builtin_memcpy(&word, bytes + offset, sizeof word);
    return word;
}

static inline int32_t script_int(const uint8_t *bytes, size_t offset)
{
    int32_t value;
    __builtin_memcpy(&value, bytes + offset, sizeof value);
    return value;
}

#endif
