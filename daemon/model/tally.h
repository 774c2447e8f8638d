/* Sums by a 64-bit key, in the order in which the keys first came. A zeroed one is empty. */
#ifndef PROFD_MODEL_TALLY_H
#define PROFD_MODEL_TALLY_H

#include "daemon/base/map.h"
#include "daemon/base/vec.h"
#include "schema/wire.h"

struct tally_entry {
    uint64_t key, sum;
};

/* A vector: the vec_* macros apply. */
struct tally {
    struct tally_entry *items;
    size_t count, capacity;
    struct map places;
};

/* The entry lasts until the next call. */
static inline struct tally_entry *tally_add(struct tally *tally, uint64_t key, uint64_t amount)
{
    uint64_t place = map_get(&tally->places, key);
    if (!place) {
        vec_push(tally, (struct tally_entry){.key = key});
        map_put(&tally->places, key, place = tally->count);
    }
    tally->items[place - 1].sum += amount;
    return &tally->items[place - 1];
}

/* Numbers the keys from 0, for a table that is only about which keys there are. */
static inline uint32_t tally_number(struct tally *tally, uint64_t key)
{
    struct tally_entry *entry = tally_add(tally, key, 0);
    return (uint32_t)(entry - tally->items);
}

/* Puts the greatest sums first, and keeps at most `top`. Nothing may be added afterwards. */
void tally_rank(struct tally *tally, size_t top);

/* Leaves it empty and usable. */
void tally_free(struct tally *tally);

/* A key made of a stack, a state and a third number below 2^29. */
static inline uint64_t tally_key(uint32_t stack, enum wire_state state, uint32_t tag)
{
    return (uint64_t)tag << 35 | (uint64_t)state << 32 | stack;
}

static inline uint32_t tally_stack(const struct tally_entry *entry)
{
    return (uint32_t)entry->key;
}

static inline enum wire_state tally_state(const struct tally_entry *entry)
{
    return (enum wire_state)(entry->key >> 32 & 7);
}

static inline uint32_t tally_tag(const struct tally_entry *entry)
{
    return (uint32_t)(entry->key >> 35);
}

#endif
