/* What the collector remembers about things that callers know by a number. It takes no lock. */
#ifndef PROFD_ITT_TABLE_H
#define PROFD_ITT_TABLE_H

#include <stdatomic.h>
#include <stdint.h>

struct itt_entry {
    _Atomic uint64_t key; /* 0 while it is free */
    _Atomic(const char *) name;
    _Atomic uint64_t time_ns; /* of a span: its start; of a sync object: its last release */
    _Atomic uint32_t holder, last_holder;
};

/* Keep it in static storage, where only the pages in use take memory. */
struct itt_table {
    struct itt_entry entries[1 << 16];
};

/* NULL if the key is absent or 0. */
struct itt_entry *itt_table_find(struct itt_table *table, uint64_t key);

/* The key's entry, cleared. NULL if there is no room, which counts as a loss. */
struct itt_entry *itt_table_add(struct itt_table *table, uint64_t key);

static inline void itt_table_remove(struct itt_entry *entry)
{
    atomic_store(&entry->key, 0);
}

#endif
