/* A hash table in which a key is somewhere in a short run of entries, so removal leaves no mark. */
#include "client/itt/table.h"

#include "client/trace/events.h"

enum {
    RUN = 32
};

static struct itt_entry *run_of(struct itt_table *table, uint64_t key)
{
    size_t starts = sizeof table->entries / sizeof *table->entries - RUN;
    return &table->entries[(key * 0x9e3779b97f4a7c15ull >> 32) % starts];
}

struct itt_entry *itt_table_find(struct itt_table *table, uint64_t key)
{
    struct itt_entry *run = run_of(table, key);

    for (size_t i = 0; key && i < RUN; i++)
        if (run[i].key == key)
            return &run[i];
    return NULL;
}

struct itt_entry *itt_table_add(struct itt_table *table, uint64_t key)
{
    struct itt_entry *run = run_of(table, key), *entry = itt_table_find(table, key);

    for (size_t i = 0; key && !entry && i < RUN; i++) {
        uint64_t free_key = 0;
        if (atomic_compare_exchange_strong(&run[i].key, &free_key, key))
            entry = &run[i];
    }
    if (!entry) {
        trace_count_loss();
        return NULL;
    }
    entry->name = NULL;
    entry->time_ns = 0;
    entry->holder = entry->last_holder = 0;
    return entry;
}
