/* A hash map from any 64-bit key to a non-zero 64-bit value. A zeroed one is empty. */
#ifndef PROFD_BASE_MAP_H
#define PROFD_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    union {
        uint64_t value; /* 0 marks a free slot */
        void *pointer;
    };
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
    __uint128_t product = (__uint128_t)(key ^ 0x2545f4914f6cdd1dull) * 0x9e3779b97f4a7c15ull;
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) & (map->capacity - 1);
}

/* The key's slot, or the free one where it would go. The map must have a capacity. */
static inline struct map_entry *map_slot(const struct map *map, uint64_t key)
{
    size_t at = map_home(map, key);
    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

/* 0 if the key is absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
    return map->count ? map_slot(map, key)->value : 0;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
    return map->count ? map_slot(map, key)->pointer : NULL;
}

void map_put(struct map *map, uint64_t key, uint64_t value);

static inline void map_put_pointer(struct map *map, uint64_t key, void *pointer)
{
    map_put(map, key, (uintptr_t)pointer);
}

void map_remove(struct map *map, uint64_t key);

/* Leaves it empty and usable. */
void map_free(struct map *map);

/* The first used entry after `entry`, or the very first for NULL. */
struct map_entry *map_next(const struct map *map, struct map_entry *entry);

/* The body must not add or remove keys. */
#define map_each(entry, map)                                                                       \
    for (struct map_entry * (entry) = map_next(map, NULL); (entry); (entry) = map_next(map, entry))

#endif
