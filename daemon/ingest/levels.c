/* Stores a level as a record that lasts until the next one. */
#include "daemon/ingest/levels.h"

/* Each is restated in every segment. Those beyond are stored as instants. */
enum {
    COUNTERS_HELD_MAX = 256
};

void ingest_level_end(struct ingest_level *level, struct store_writer *writer, uint64_t end_ns)
{
    struct store_record *record = &level->record;

    if (!record->type)
        return;
    record->duration_ns = end_ns > record->time_ns ? end_ns - record->time_ns : 0;
    store_release(writer, &level->hold);
    store_append(writer, record);
    record->type = 0;
}

void ingest_level_set(struct ingest_level *level, struct store_writer *writer,
                      const struct store_record *record)
{
    /* One thread's ring may be read after another's that has a later level. */
    if (level->record.type && record->time_ns < level->record.time_ns) {
        struct ingest_level late = {.record = *record};
        ingest_level_end(&late, writer, level->record.time_ns);
        return;
    }
    ingest_level_end(level, writer, record->time_ns);
    *level = (struct ingest_level){.record = *record};
}

void ingest_level_hold(struct ingest_level *level, struct store_writer *writer)
{
    if (level->record.type && !level->shown)
        store_hold(writer, &level->hold, &level->record);
    level->shown = true;
}

void ingest_counters_set(struct ingest_counters *counters, struct store_writer *writer,
                         struct store_record record)
{
    const char **name = &record.texts[STORE_COUNTER_NAME];

    if (counters->levels.count == COUNTERS_HELD_MAX && !intern_has(&counters->names, *name)) {
        store_append(writer, &record);
        return;
    }
    uint32_t number = intern_add(&counters->names, *name);
    if (number == counters->levels.count)
        vec_push(&counters->levels, (struct ingest_level){0});
    *name = counters->names.texts.items[number];
    ingest_level_set(&counters->levels.items[number], writer, &record);
}

void ingest_counters_hold(struct ingest_counters *counters, struct store_writer *writer)
{
    vec_each (level, &counters->levels)
        ingest_level_hold(level, writer);
}

void ingest_counters_end(struct ingest_counters *counters, struct store_writer *writer,
                         uint64_t end_ns)
{
    vec_each (level, &counters->levels)
        ingest_level_end(level, writer, end_ns);
    vec_free(&counters->levels);
    intern_free(&counters->names);
}
