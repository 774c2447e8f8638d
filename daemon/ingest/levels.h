/*
 * Stores a level, such as a counter's, as a record that lasts until the next one. A window that
 * lies between two changes then still meets it, in whichever segment.
 */
#ifndef PROFD_INGEST_LEVELS_H
#define PROFD_INGEST_LEVELS_H

#include "daemon/base/intern.h"
#include "daemon/store/writer.h"

/* A zeroed one has not been set. */
struct ingest_level {
    struct store_record record;
    struct store_hold *hold;
    bool shown; /* the hold is up to date */
};

/* The record's texts must last until the next call. */
void ingest_level_set(struct ingest_level *level, struct store_writer *writer,
                      const struct store_record *record);
/* Shows the present level to the readers of the log. */
void ingest_level_hold(struct ingest_level *level, struct store_writer *writer);
void ingest_level_end(struct ingest_level *level, struct store_writer *writer, uint64_t end_ns);

/* The named counters of one process. A zeroed one is empty. */
struct ingest_counters {
    struct intern names;
    VEC(struct ingest_level) levels; /* by the name's number */
};

void ingest_counters_set(struct ingest_counters *counters, struct store_writer *writer,
                         struct store_record record);
void ingest_counters_hold(struct ingest_counters *counters, struct store_writer *writer);
/* Frees them too. */
void ingest_counters_end(struct ingest_counters *counters, struct store_writer *writer,
                         uint64_t end_ns);

#endif
