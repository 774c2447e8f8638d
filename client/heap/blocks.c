/* A set of addresses, as ever larger hash tables. Each goes into the first with room for it. */
#include "client/heap/blocks.h"

#include "client/os/memory.h"

enum {
    BUCKET_SLOTS = 8, /* one cache line */
    FIRST_BUCKET_BITS = 7,
    GROWTH_BITS = 2,
    LEVELS = 10,
};

uint8_t heap_blocks_filter[1 << 16];

static uint64_t *levels[LEVELS];

static unsigned bucket_bits(unsigned level)
{
    return FIRST_BUCKET_BITS + level * GROWTH_BITS;
}

static size_t slot_count(unsigned level)
{
    return (size_t)BUCKET_SLOTS << bucket_bits(level);
}

static uint64_t *slots_of(unsigned level)
{
    return level < LEVELS ? __atomic_load_n(&levels[level], __ATOMIC_ACQUIRE) : NULL;
}

static uint64_t *bucket_of(unsigned level, uint64_t address)
{
    uint64_t hash = address * 0x9e3779b97f4a7c15ull;

    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ull;
    return slots_of(level) + (hash >> (64 - bucket_bits(level))) * BUCKET_SLOTS;
}

static bool make_level(unsigned level)
{
    size_t size = slot_count(level) * sizeof(uint64_t);
    uint64_t *slots = level < LEVELS ? os_map(size, -1) : NULL;

    if (slots && !__atomic_compare_exchange_n(&levels[level], &(uint64_t *){NULL}, slots, false,
                                              __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        os_unmap(slots, size);
    return slots;
}

static void change_count(uint64_t address, int change)
{
    uint8_t *count = heap_blocks_count_of(address), seen = __atomic_load_n(count, __ATOMIC_RELAXED);

    while (seen != UINT8_MAX && !__atomic_compare_exchange_n(count, &seen, seen + change, true,
                                                             __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

static bool replace(unsigned level, uint64_t address, uint64_t from, uint64_t to)
{
    uint64_t *bucket = bucket_of(level, address);

    for (uint64_t *slot = bucket; slot < bucket + BUCKET_SLOTS; slot++)
        if (__atomic_load_n(slot, __ATOMIC_RELAXED) == from &&
            __atomic_compare_exchange_n(slot, &(uint64_t){from}, to, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return true;
    return false;
}

bool heap_blocks_add(uint64_t address)
{
    for (unsigned level = 0; slots_of(level) || make_level(level); level++) {
        if (replace(level, address, 0, address)) {
            change_count(address, 1);
            return true;
        }
    }
    return false;
}

bool heap_blocks_remove(uint64_t address)
{
    if (!address || !heap_blocks_may_have(address))
        return false;
    for (unsigned level = 0; slots_of(level); level++) {
        if (replace(level, address, address, 0)) {
            change_count(address, -1);
            return true;
        }
    }
    return false;
}

void heap_blocks_each(uint64_t start, uint64_t size, void (*visit)(uint64_t address))
{
    for (unsigned level = 0; slots_of(level); level++) {
        const uint64_t *slots = slots_of(level);
        for (size_t i = 0; i < slot_count(level); i++) {
            uint64_t address = __atomic_load_n(&slots[i], __ATOMIC_RELAXED);
            if (address && address - start < size)
                visit(address);
        }
    }
}
