/* Numbers for functions that have none of their own. Async-signal-safe. */
#ifndef PROFD_SCRIPTS_HASH_H
#define PROFD_SCRIPTS_HASH_H

#include <stdint.h>

static inline uint64_t script_hash(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ull;
    return hash ^ hash >> 29;
}

static inline uint64_t script_hash_text(uint64_t hash, const char *text)
{
    do
        hash = script_hash(hash, (uint8_t)*text);
    while (*text++);
    return hash;
}

#endif
