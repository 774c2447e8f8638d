/* Numbers for functions that have none of their own, and caches of them. Async-signal-safe. */
#ifndef PROFD_SCRIPTS_HASH_H
#define PROFD_SCRIPTS_HASH_H

#include <stdbool.h>
#include <stdint.h>

enum {
    /* With one, two functions of a stack would often evict each other at every tick. */
    SCRIPT_CACHE_WAYS = 4
};

static inline uint64_t script_hash(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ull;
    return hash ^ hash >> 29;
}

/* A set of a cache that holds only keys, newest first. */
struct script_keys {
    uint64_t ways[SCRIPT_CACHE_WAYS];
};

static inline bool script_keys_have(const struct script_keys *keys, uint64_t key)
{
    for (int i = 0; i < SCRIPT_CACHE_WAYS; i++)
        if (keys->ways[i] == key)
            return true;
    return false;
}

static inline void script_keys_add(struct script_keys *keys, uint64_t key)
{
    for (int i = 0; i < SCRIPT_CACHE_WAYS; i++) {
        uint64_t older = keys->ways[i];
        keys->ways[i] = key;
        key = older;
    }
}

static inline uint64_t script_hash_text(uint64_t hash, const char *text)
{
    do
        hash = script_hash(hash, (uint8_t)*text);
    while (*text++);
    return hash;
}

#endif
